//! What each field contributes to the generated code.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;

use crate::ast::{Field, Input, Variant};
use crate::attr::Mode;
use crate::node::{Nodes, is_familiar, is_scalar};
use crate::tokens::{at, last_segment};

pub struct Plan<'a> {
    pub input: &'a Input<'a>,
    pub nodes: Nodes<'a>,
    pub variants: Vec<VariantPlan<'a>>,
    /// Type aliases and assertions.
    pub items: Vec<TokenStream>,
    /// The codec's own functions, which hold the user's expressions.
    pub functions: Vec<TokenStream>,
    /// What generic fields need in order to be sound.
    pub conditions: Vec<TokenStream>,
}

pub struct VariantPlan<'a> {
    pub source: &'a Variant<'a>,
    /// The path that names it in patterns and expressions.
    pub path: TokenStream,
    pub saved: Vec<Saved<'a>>,
    pub reset: Vec<Reset<'a>>,
}

pub struct Saved<'a> {
    pub source: &'a Field<'a>,
    /// Its codec's field in the generated struct, and its binding in patterns.
    pub name: Ident,
    pub ty: TokenStream,
    pub codec: TokenStream,
    /// A codec with the same markers, which can be named without a cycle.
    pub markers: TokenStream,
    /// Whether it is known to be plain, whole and free of collections.
    pub scalar: bool,
    /// The function that gives its default.
    pub default: Option<Ident>,
}

pub struct Reset<'a> {
    pub source: &'a Field<'a>,
    /// The function that gives its value, and its binding in patterns.
    pub name: Ident,
}

impl<'a> Plan<'a> {
    pub fn new(input: &'a Input<'a>) -> Self {
        let (nodes, variants) = (Nodes::new(input.syntax), Vec::new());
        let mut plan =
            Self { input, nodes, variants, items: vec![], functions: vec![], conditions: vec![] };
        let mut names = (0usize..).map(|index| format_ident!("__field{index}"));
        for source in &input.variants {
            let (ident, variant) = (&input.syntax.ident, source.ident);
            let path = if input.is_enum { quote!(#ident::#variant) } else { quote!(#ident) };
            let (mut saved, mut reset) = (Vec::new(), Vec::new());
            for (field, name) in source.fields.iter().zip(&mut names) {
                match field.mode() {
                    Mode::Skip => {}
                    Mode::Reset(expr) => {
                        plan.function(&name, field, expr.as_deref());
                        reset.push(Reset { source: field, name });
                    }
                    _ => saved.push(plan.saved(field, name)),
                }
            }
            plan.variants.push(VariantPlan { source, path, saved, reset });
        }
        if let Some(hook) = &input.attrs.after_restore {
            let (this, path) = (&plan.nodes.this, plan.nodes.spell(&hook.value));
            plan.functions.push(quote! {
                #[inline]
                fn __after_restore(__value: &mut #this) {
                    __cp::hook::<#this>(#path, __value);
                }
            });
        }
        plan
    }

    pub fn all_saved(&self) -> impl Iterator<Item = &Saved<'a>> + Clone {
        self.variants.iter().flat_map(|variant| &variant.saved)
    }

    /// The saved fields that may be more than a record.
    pub fn complex(&self) -> impl Iterator<Item = &Saved<'a>> + Clone {
        self.all_saved().filter(|field| !field.scalar)
    }

    /// The answer of the probe for whether a clone of the type is as good as a save, unless it cannot be.
    pub fn clonable_probe(&self) -> Option<TokenStream> {
        let this = &self.nodes.this;
        let mut fields = self.input.variants.iter().flat_map(|variant| &variant.fields);
        let may_be = self.input.syntax.generics.params.is_empty()
            && self.input.attrs.after_restore.is_none()
            && fields.all(|field| {
                matches!(field.mode(), Mode::Bare | Mode::Serde | Mode::With(_) | Mode::Fields(_))
            });
        may_be.then(|| quote!(__cp::kind(|| __cp::Probe::<#this, (), { __cp::CLONABLE_PROBE }>::NEW.kind())))
    }

    pub fn has_untagged(&self) -> bool {
        let mut fields = self.input.variants.iter().flat_map(|variant| &variant.fields);
        fields.any(|field| matches!(field.mode(), Mode::Skip))
    }

    fn saved(&mut self, source: &'a Field<'a>, name: Ident) -> Saved<'a> {
        let (ty, bare) = (self.nodes.spell(source.ty), matches!(source.mode(), Mode::Bare));
        let scalar = bare && is_scalar(source.ty);
        let familiar = bare && is_familiar(source.ty) && !self.nodes.is_generic(source.ty);
        let codec = match (scalar && last_segment(source.ty).is_some(), familiar) {
            (true, _) => quote!(__cp::Scalar),
            (false, true) => self.alias(source, quote!(<#ty as __cp::Checkpoint>::Codec)),
            (false, false) => self.choose(source, &name),
        };
        if self.input.is_enum && !scalar {
            match self.nodes.is_generic(&codec) {
                true => self.conditions.push(quote!(#codec: __cp::Rebuilds<#ty>)),
                false => self.items.push(quote!(const _: () = __cp::rebuilds::<#codec, #ty>();)),
            }
        }
        let markers = if bare && !(familiar || scalar || self.input.is_enum) {
            let node = self.nodes.node(source.ty, true);
            quote!(__cp::MarkersOf<#node>)
        } else {
            codec.clone()
        };
        let default = source.attrs.default.as_ref().map(|default| {
            self.function(&name, source, default.value.as_deref());
            name.clone()
        });
        Saved { source, name, ty, codec, markers, scalar, default }
    }

    /// Has the compiler choose the field's codec, and check that choice.
    fn choose(&mut self, source: &Field, name: &Ident) -> TokenStream {
        let (node, generic) = match source.mode() {
            Mode::Fields(fields) => {
                let (adapter, items) =
                    crate::mirror::adapter(name, source.ty, fields, &self.input.attrs);
                self.items.push(items);
                self.nodes.field(source.ty, &Mode::With(adapter.into()))
            }
            mode => self.nodes.field(source.ty, mode),
        };
        let codec = quote!(<#node as __cp::Pick>::Codec);
        if generic {
            self.conditions.push(quote!(#node: __cp::Valid));
            return at(codec, source.ty);
        }
        self.items.push(quote!(const _: () = __cp::valid::<#node>();));
        self.alias(source, codec)
    }

    /// Names a codec, so that the compiler works it out once.
    fn alias(&mut self, source: &Field, codec: TokenStream) -> TokenStream {
        let (alias, codec) = (format_ident!("__Codec{}", self.items.len()), at(codec, source.ty));
        self.items.push(quote!(type #alias = #codec;));
        at(quote!(#alias), source.ty)
    }

    /// Adds a function that gives `expr`, or else the field type's `Default`.
    fn function(&mut self, name: &Ident, field: &Field, expr: Option<&syn::Expr>) {
        let ty = self.nodes.spell(field.ty);
        if expr.is_none() && self.nodes.is_generic(field.ty) {
            self.nodes.bounds.push(quote!(#ty: __cp::Default));
        }
        let value = expr.map_or(quote!(__cp::default::<#ty>()), |expr| self.nodes.spell(expr));
        self.functions.push(quote! {
            #[inline]
            fn #name() -> #ty { #value }
        });
    }
}
