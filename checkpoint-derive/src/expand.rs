//! The generated items: a codec, which holds the fields' codecs, and the impls around it.

use std::collections::BTreeSet;

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{DeriveInput, Error, parse_quote};

use crate::ast::Input;
use crate::attr::{Mode, TypeAttrs};
use crate::node::Nodes;
use crate::plan::Plan;
use crate::{methods, shape};

pub fn derive(input: &Input) -> TokenStream {
    let plan = Plan::new(input);
    let Plan { nodes, items, functions, conditions, .. } = &plan;
    let (this, codec, probes) = (&nodes.this, &nodes.codec, &nodes.probes);
    let (parameters, _, own_clause) = input.syntax.generics.split_for_impl();
    let (parameters, bounds) = (nodes.spell(parameters), bounds(&plan));
    let names: Vec<_> = plan.all_saved().map(|field| &field.name).collect();
    let codecs = plan.all_saved().map(|field| &field.codec);
    let (methods, shape, markers) =
        (methods::codec_items(&plan), shape::method(&plan), markers(&plan));
    let name = &input.syntax.ident;
    let clonable = plan.clonable_probe().into_iter();
    let listing =
        input.syntax.generics.params.is_empty().then(|| quote!(__cp::list_derived!(#name);));
    scoped(
        Some(&input.attrs),
        &quote! {
            #(#probes)*
            #(#items)*
            #(const __CLONABLE: __cp::u8 = #clonable;)*

            pub struct __Codec #parameters where #bounds {
                #(#names: #codecs,)*
                __value: __cp::PhantomData<fn() -> #this>,
            }

            #[automatically_derived]
            impl #parameters __cp::Default for #codec where #bounds {
                #[inline]
                fn default() -> Self {
                    Self { #(#names: __cp::Default::default(),)* __value: __cp::PhantomData }
                }
            }

            impl #parameters #codec where #bounds {
                #(#functions)*
            }

            #[automatically_derived]
            impl #parameters __cp::Codec<#this> for #codec where #bounds {
                #methods
                #shape
            }

            #[automatically_derived]
            impl #parameters __cp::Checkpoint for #this where #bounds #(#conditions,)* {
                type Codec = #codec;
            }

            impl #parameters __cp::Known for #this #own_clause {}

            #markers

            #listing
        },
    )
}

/// For `#[checkpoint(serde)]` on the type, which needs no codec of its own.
pub fn by_serde(input: &Input) -> TokenStream {
    let name = &input.syntax.ident;
    let (parameters, arguments, own_clause) = input.syntax.generics.split_for_impl();
    let mut nodes = Nodes::new(input.syntax);
    let (node, is_generic) = nodes.field(&parse_quote!(#name #arguments), &Mode::Serde);
    let Nodes { probes, bounds, .. } = &nodes;
    let own = own_clause.iter().flat_map(|clause| &clause.predicates);
    let checks = (!is_generic)
        .then(|| quote!(const _: () = __cp::valid::<#node>(); __cp::list_derived!(#name);));
    scoped(
        Some(&input.attrs),
        &quote! {
            #(#probes)*
            #checks

            #[automatically_derived]
            impl #parameters __cp::Checkpoint for #name #arguments where #(#own,)* #(#bounds,)* {
                type Codec = <#node as __cp::Pick>::Codec;
            }

            impl #parameters __cp::Known for #name #arguments #own_clause {}
        },
    )
}

/// The one error, and impls that keep the type's users from adding errors of their own.
pub fn fallback(syntax: &DeriveInput, error: &Error) -> TokenStream {
    let (ident, (parameters, arguments, clause)) =
        (&syntax.ident, syntax.generics.split_for_impl());
    let stub = quote! {
        impl #parameters __cp::Checkpoint for #ident #arguments #clause {
            type Codec = __cp::Missing;
        }
    };
    let (error, stub) =
        (error.to_compile_error(), scoped(TypeAttrs::parse(&syntax.attrs).ok().as_ref(), &stub));
    quote!(#error #stub)
}

/// Hides `items` in an anonymous scope, in which `__cp` is the core's module for generated code.
fn scoped(attrs: Option<&TypeAttrs>, items: &TokenStream) -> TokenStream {
    let named = |package| match crate_name(package).ok()? {
        FoundCrate::Name(name) => Some(Ident::new(&name, Span::call_site())),
        FoundCrate::Itself => None,
    };
    let given =
        attrs.and_then(|attrs| attrs.core.as_ref()).map(|core| core.value.to_token_stream());
    let core = given
        .or_else(|| named("checkpoint-core").map(|core| quote!(::#core)))
        .or_else(|| named("checkpoint-bevy").map(|plugin| quote!(::#plugin::checkpoint_core)))
        .unwrap_or_else(|| quote!(::checkpoint_core));
    quote! {
        #[allow(deprecated, clippy::type_complexity)]
        const _: () = {
            use #core::__private as __cp;
            #items
        };
    }
}

/// The type's own predicates and those that its fields add, each followed by a comma.
fn bounds(plan: &Plan) -> TokenStream {
    let own = plan.input.syntax.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    // A repeated bound with a higher-ranked lifetime in it would be ambiguous.
    let mut seen = BTreeSet::new();
    let added = plan.nodes.bounds.iter().filter(|bound| seen.insert(bound.to_string()));
    plan.nodes.spell(quote!(#(#own,)* #(#added,)*))
}

/// The properties that the codec has if its fields' codecs do.
///
/// The unused `for<'__a>` makes a false bound on a concrete type mean "not implemented", where it
/// would otherwise be an error.
fn markers(plan: &Plan) -> TokenStream {
    let (this, codec, bounds) = (&plan.nodes.this, &plan.nodes.codec, bounds(plan));
    let parameters = plan.nodes.spell(plan.input.syntax.generics.split_for_impl().0);
    // An enum's fields were asserted to be whole, and asking again would be a cycle.
    let in_place = plan.complex().filter(|_| !plan.input.is_enum);
    let (codecs, types): (Vec<_>, Vec<_>) =
        in_place.map(|field| (&field.markers, &field.ty)).unzip();
    let whole = match plan.has_untagged() {
        true => quote!(for<'__a> #this: __cp::HasNoUntaggedField),
        false => quote!(#(for<'__a> #codecs: __cp::Rebuilds<#types>,)*),
    };

    let complex = plan.complex().map(|field| &field.codec);
    let mut extended = plan.input.syntax.generics.clone();
    extended.params.push(parse_quote!(__Depth));
    let extended = plan.nodes.spell(extended.split_for_impl().0);
    quote! {
        impl #parameters __cp::Rebuilds<#this> for #codec where #bounds #whole {}

        impl #parameters __cp::Flat for #codec where #bounds #(for<'__a> #codecs: __cp::Flat,)* {}

        impl #extended __cp::HasBytes<__Depth> for #codec
        where #bounds #(#complex: __cp::HasBytes<__Depth>,)* {}
    }
}
