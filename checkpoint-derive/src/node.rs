//! Choosing how each field's type is saved. See `checkpoint_core::__private` for the other half.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{DeriveInput, GenericParam, Ident, Type};

use crate::attr::Mode;
use crate::tokens::{at, bare, item_of_list, last_segment, mentions, parts, replace_self};

const SCALARS: [&str; 16] = [
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32",
    "u64", "u128", "usize",
];

/// Builds nodes, and gathers what they need.
pub struct Nodes<'a> {
    syntax: &'a DeriveInput,
    /// The deriving type, and its codec.
    pub this: TokenStream,
    pub codec: TokenStream,
    /// One constant for each probe.
    pub probes: Vec<TokenStream>,
    /// What the codecs of generic fields need in order to exist.
    pub bounds: Vec<TokenStream>,
}

/// Whether `ty` is made of built-in scalars alone, which need no probe, check or visit.
pub fn is_scalar(ty: &Type) -> bool {
    match bare(ty) {
        Type::Array(array) => is_scalar(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().all(is_scalar),
        Type::Path(path) => {
            path.path.get_ident().is_some_and(|name| SCALARS.iter().any(|scalar| name == scalar))
        }
        _ => false,
    }
}

/// Whether `ty` names nothing but scalars and the prelude's containers. It then needs no probe,
/// which saves compile time: a type of the user's with such a name has its own `Checkpoint`.
pub fn is_familiar(ty: &Type) -> bool {
    let parts = parts(ty);
    is_scalar(ty)
        || matches!(
            (last_segment(ty).as_deref(), parts.len()),
            (Some("String"), 0) | (Some("Vec" | "Option"), 1)
        ) && parts.into_iter().all(is_familiar)
}

fn is_sized(ty: &Type) -> bool {
    !matches!(bare(ty), Type::TraitObject(_) | Type::Slice(_))
}

/// Whether `ty` is `Copy` whatever its parameters are.
fn is_pointer(ty: &Type) -> bool {
    matches!(
        bare(ty),
        Type::FnPtr(_) | Type::Reference(syn::TypeReference { mutability: None, .. })
    )
}

fn is_long_array(ty: &Type) -> bool {
    let Type::Array(array) = bare(ty) else { return false };
    let short = array.len.to_token_stream().to_string().parse().is_ok_and(|len: u64| len <= 32);
    !(short || is_scalar(ty))
}

/// Whether the name of `ty` is only like a container's. That takes a probe, which a generic type
/// cannot have.
fn is_guess(ty: &Type) -> bool {
    let name = last_segment(ty).unwrap_or_default();
    let family = name.strip_suffix("Map").or(name.strip_suffix("Set"));
    family.is_some_and(|family| {
        !["Hash", "BTree", "Index", "Slot"].iter().any(|known| family.ends_with(known))
    })
}

/// The items of what looks like a container. The name is only a hint, which a probe confirms.
fn items(ty: &Type) -> Vec<&Type> {
    let arguments = parts(ty);
    let Some(name) = last_segment(ty) else { return arguments };
    let count = match name.as_str() {
        "SmallVec" => return arguments.into_iter().flat_map(parts).collect(),
        "Box" | "Cow" => match arguments.first().map(|first| (bare(first), last_segment(first))) {
            Some((Type::Slice(slice), _)) => return vec![&slice.elem],
            Some((Type::TraitObject(_), _)) => 0,
            Some((_, inner)) => {
                usize::from(name == "Box" && inner.is_none_or(|inner| inner != "str"))
            }
            None => 0,
        },
        "Rc" | "Arc" => usize::from(arguments.first().is_some_and(|first| {
            last_segment(first).is_some()
                && !parts(first).is_empty()
                && parts(first).into_iter().all(is_sized)
        })),
        "Vec" | "VecDeque" | "BinaryHeap" | "ArrayVec" | "Option" | "Pool" | "Cell" | "RefCell"
        | "Mutex" | "RwLock" | "Wrapping" | "Saturating" | "Reverse" | "Range" => 1,
        "Result" => 2,
        _ if name.ends_with("Map") => 2,
        _ => usize::from(name.ends_with("Set")),
    };
    let items: Vec<_> = arguments.into_iter().take(count).filter(|item| is_sized(item)).collect();
    if items.len() == count { items } else { Vec::new() }
}

impl<'a> Nodes<'a> {
    pub fn new(syntax: &'a DeriveInput) -> Self {
        let (ident, (_, arguments, _)) = (&syntax.ident, syntax.generics.split_for_impl());
        let turbofish = arguments.as_turbofish();
        let (this, codec) = (quote!(#ident #turbofish), quote!(__Codec #arguments));
        Self { syntax, this, codec, probes: Vec::new(), bounds: Vec::new() }
    }

    /// The user's tokens, made fit for use outside the type's own impls.
    pub fn spell(&self, tokens: impl ToTokens) -> TokenStream {
        replace_self(tokens, &self.this)
    }

    pub fn is_generic(&self, tokens: impl ToTokens) -> bool {
        let is_parameter = |ident: &Ident| {
            self.syntax.generics.params.iter().any(|param| match param {
                GenericParam::Type(param) => param.ident == *ident,
                GenericParam::Const(param) => param.ident == *ident,
                GenericParam::Lifetime(param) => param.lifetime.ident == *ident,
            })
        };
        mentions(self.spell(tokens), &is_parameter)
    }

    /// The node of a saved field, and whether it depends on the type's parameters.
    pub fn field(&mut self, ty: &Type, mode: &Mode) -> (TokenStream, bool) {
        let (spelled, generic) = (self.spell(ty), self.is_generic(ty));
        match mode {
            Mode::Clone | Mode::CloneAlways | Mode::Pointer if generic => {
                self.bounds.push(quote!(#spelled: __cp::Clone));
                (given(&spelled, &quote!(__cp::AsClone<#spelled>), ty), true)
            }
            Mode::Clone => {
                (self.probe(ty, &quote!(()), &quote!(()), &quote!({ __cp::CLONE_PROBE })), false)
            }
            Mode::CloneAlways => (
                self.probe(ty, &quote!(()), &quote!(()), &quote!({ __cp::CLONE_ALWAYS_PROBE })),
                false,
            ),
            Mode::Cosmetic if generic => {
                self.bounds.push(quote!(#spelled: __cp::Clone + __cp::Default));
                (given(&spelled, &quote!(__cp::Cosmetic<#spelled>), ty), true)
            }
            Mode::Cosmetic => {
                (self.probe(ty, &quote!(()), &quote!(()), &quote!({ __cp::COSMETIC_PROBE })), false)
            }
            Mode::Serde if generic => {
                self.bounds.push(quote!(#spelled: __cp::HasSerde));
                (at(quote!(__cp::Node<#spelled, { __cp::SERDE }>), ty), true)
            }
            Mode::Serde => {
                (self.probe(ty, &quote!(()), &quote!(()), &quote!({ __cp::SERDE_PROBE })), false)
            }
            Mode::Asset(keys) => (self.asset(ty, keys), generic || self.is_generic(keys)),
            Mode::Pointer => {
                (self.probe(ty, &quote!(()), &quote!(()), &quote!({ __cp::POINTER_PROBE })), false)
            }
            Mode::With(adapter) => {
                let with = self.spell(adapter);
                if generic || self.is_generic(adapter) {
                    self.bounds.push(quote!(#with: __cp::With<#spelled, State: __cp::Whole>));
                    return (given(&spelled, &quote!(__cp::Via<#with, #spelled>), ty), true);
                }
                (at(self.probe(ty, &with, &with, &quote!({ __cp::WITH_PROBE })), adapter), false)
            }
            _ => {
                if generic && mentions(ty, &|name| name == "Rc" || name == "Arc" || name == "Weak")
                {
                    self.bounds.push(quote!(#spelled: 'static));
                }
                (self.node(ty, false), generic)
            }
        }
    }

    /// The node of an asset handle, or of a container of them.
    fn asset(&mut self, ty: &Type, keys: &Type) -> TokenStream {
        let (spelled, spelled_keys) = (self.spell(ty), self.spell(keys));
        if let Some(item) = item_of_list(ty) {
            let node = self.asset(item, keys);
            return at(quote!(__cp::Node<#spelled, { __cp::CONTAINER }, (#node,)>), ty);
        }
        if self.is_generic(ty) || self.is_generic(keys) {
            self.bounds.extend([
                quote!(#spelled: __cp::Clone),
                quote!(#spelled_keys: __cp::Assets<#spelled>),
            ]);
            return given(&spelled, &quote!(__cp::Asset<#spelled_keys, #spelled>), ty);
        }
        self.probe(ty, &spelled_keys, &spelled_keys, &quote!({ __cp::ASSET_PROBE }))
    }

    /// An expression for the heap that `value`, a reference to a `ty`, owns.
    pub fn heap(&self, ty: &Type, value: &TokenStream) -> TokenStream {
        if is_scalar(ty) || is_pointer(ty) {
            return quote!(0);
        }
        let items = items(ty);
        let [(a, of_a), (b, of_b)] = [0, 1].map(|index| match items.get(index) {
            Some(item) => (self.spell(item), self.heap(item, &quote!(__item))),
            None => (quote!(()), quote!(0)),
        });
        let spelled = self.spell(ty);
        quote!(__cp::Scale::<#spelled, #a, #b>::NEW.heap(#value, |__item| #of_a, |__item| #of_b))
    }

    /// With `markers`, a node whose codec only has the right markers, and is never part of a cycle.
    pub fn node(&mut self, ty: &Type, markers: bool) -> TokenStream {
        let (spelled, mut items) = (self.spell(ty), items(ty));
        let named = last_segment(ty).is_some();
        if is_scalar(ty) && items.is_empty() {
            return given(&spelled, &quote!(__cp::Scalar), ty);
        }
        if self.is_generic(ty) {
            if self.is_this(ty) {
                return given(&spelled, &self.codec, ty);
            }
            if is_pointer(ty) {
                if let Type::Reference(_) = bare(ty) {
                    self.bounds.push(quote!(#spelled: __cp::Sync));
                }
                return given(&spelled, &quote!(__cp::AsCopy<#spelled>), ty);
            }
            if items.is_empty() || is_guess(ty) || (named && !self.needs_look(ty)) {
                self.bounds.push(quote!(#spelled: __cp::Checkpoint));
                return at(quote!(__cp::Node<#spelled, { __cp::OWN }>), ty);
            }
        }
        if markers
            && !self.is_generic(ty)
            && matches!(last_segment(ty).as_deref(), Some("Vec" | "Option"))
        {
            items.clear();
        }
        let types: Vec<_> = items.iter().map(|item| self.spell(item)).collect();
        let nodes: Vec<_> = items.iter().map(|item| self.node(item, markers)).collect();
        if !items.is_empty() && (!named || self.is_generic(ty)) {
            let kind = if is_long_array(ty) { quote!(LONG_ARRAY) } else { quote!(CONTAINER) };
            return at(quote!(__cp::Node<#spelled, { __cp::#kind }, (#(#nodes,)*)>), ty);
        }
        let stage = if markers { quote!({ __cp::MARKER_PROBE }) } else { quote!(0) };
        self.probe(ty, &quote!((#(#types,)*)), &quote!((#(#nodes,)*)), &stage)
    }

    fn probe(
        &mut self,
        ty: &Type,
        asked: &TokenStream,
        items: &TokenStream,
        stage: &TokenStream,
    ) -> TokenStream {
        let (name, spelled) = (format_ident!("__KIND{}", self.probes.len()), self.spell(ty));
        self.probes.push(quote! {
            const #name: __cp::u8 = __cp::kind(|| __cp::Probe::<#spelled, #asked, #stage>::NEW.kind());
        });
        at(quote!(__cp::Node<#spelled, #name, #items>), ty)
    }

    /// Whether a plain bound on a generic container would be wrong: it would miss a foreign item,
    /// or be a cycle.
    fn needs_look(&self, ty: &Type) -> bool {
        items(ty).into_iter().any(|item| {
            self.is_this(item)
                || is_pointer(item)
                || !(self.is_generic(item) || is_scalar(item))
                || self.needs_look(item)
        })
    }

    fn is_this(&self, ty: &Type) -> bool {
        let plain = |tokens: TokenStream| tokens.to_string().replace("::", "").replace(' ', "");
        plain(self.spell(bare(ty))) == plain(self.this.clone())
    }
}

fn given(spelled: &TokenStream, codec: &TokenStream, ty: &Type) -> TokenStream {
    at(quote!(__cp::Node<#spelled, { __cp::GIVEN }, #codec>), ty)
}
