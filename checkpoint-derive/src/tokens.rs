//! Small questions about, and edits to, the user's tokens.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, PathArguments, Type};

/// `ty` without parentheses, or the invisible ones that a `macro_rules` argument has.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

/// The name of a type that is a path.
pub fn last_segment(ty: &Type) -> Option<String> {
    let Type::Path(path) = bare(ty) else { return None };
    path.path.segments.last().filter(|_| path.qself.is_none()).map(|last| last.ident.to_string())
}

/// The types that `ty` is directly made of.
pub fn parts(ty: &Type) -> Vec<&Type> {
    match bare(ty) {
        Type::Array(array) => vec![&array.elem],
        Type::Slice(slice) => vec![&slice.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        Type::Path(path) => match path.path.segments.last().map(|last| &last.arguments) {
            Some(PathArguments::AngleBracketed(arguments)) => (arguments.args.iter())
                .filter_map(|argument| match argument {
                    GenericArgument::Type(ty) => Some(ty),
                    _ => None,
                })
                .collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// The item of a `Vec`, a `VecDeque`, an `Option` or an array, to which a field's tag then applies.
pub fn item_of_list(ty: &Type) -> Option<&Type> {
    let is_named = matches!(last_segment(ty).as_deref(), Some("Vec" | "VecDeque" | "Option"));
    match parts(ty)[..] {
        [item] if is_named || matches!(bare(ty), Type::Array(_)) => Some(item),
        _ => None,
    }
}

/// Whether any identifier in `tokens` is `wanted`.
pub fn mentions(tokens: impl ToTokens, wanted: &impl Fn(&Ident) -> bool) -> bool {
    tokens.into_token_stream().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => wanted(&ident),
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => false,
    })
}

/// `tokens` with `this` for each `Self`, which would mean the codec where they are going.
pub fn replace_self(tokens: impl ToTokens, this: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => {
            respan(this.clone(), ident.span(), ident.span())
        }
        TokenTree::Group(group) => {
            let mut new = Group::new(group.delimiter(), replace_self(group.stream(), this));
            new.set_span(group.span());
            new.into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_token_stream().into_iter().map(replace).collect()
}

/// `tokens`, reported by the compiler at the place of `target`.
pub fn at(tokens: TokenStream, target: impl ToTokens) -> TokenStream {
    let mut spans = target.into_token_stream().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    respan(tokens, first, spans.last().unwrap_or(first))
}

/// Moves the first token to `first` and the others to `last`. Names resolve as they did.
fn respan(tokens: TokenStream, first: Span, last: Span) -> TokenStream {
    let moved = tokens.into_iter().enumerate().map(|(index, mut token)| {
        token.set_span(if index == 0 { first } else { last }.resolved_at(token.span()));
        token
    });
    moved.collect()
}
