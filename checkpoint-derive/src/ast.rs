//! The derive's own model of its input.

use proc_macro2::TokenTree;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Ident, LitStr, Member, Result, Type};

use crate::attr::{self, FieldAttrs, Mode, TypeAttrs};

pub struct Input<'a> {
    pub syntax: &'a DeriveInput,
    pub attrs: TypeAttrs,
    pub is_enum: bool,
    /// An enum's variants, or a struct as the only one.
    pub variants: Vec<Variant<'a>>,
}

pub struct Variant<'a> {
    pub ident: &'a Ident,
    pub aliases: Vec<LitStr>,
    /// Whether a field is saved even with no tag.
    pub all: bool,
    pub positional: bool,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub attrs: FieldAttrs,
    implied: Mode,
}

impl<'a> Input<'a> {
    pub fn parse(syntax: &'a DeriveInput) -> Result<Self> {
        let attrs = TypeAttrs::parse(&syntax.attrs)?;
        let variants = match &syntax.data {
            Data::Struct(data) => {
                vec![Variant::parse(&syntax.ident, Vec::new(), &data.fields, attrs.all.is_some())?]
            }
            Data::Enum(data) => (data.variants.iter())
                .map(|variant| {
                    let aliases = attr::variant_aliases(&variant.attrs)?;
                    Variant::parse(&variant.ident, aliases, &variant.fields, true)
                })
                .collect::<Result<_>>()?,
            Data::Union(data) => {
                return Err(Error::new_spanned(
                    data.union_token,
                    "a union cannot derive `Checkpoint`; make it `Copy` and tag the field that holds it, or use an enum",
                ));
            }
        };
        Ok(Self { syntax, attrs, is_enum: matches!(syntax.data, Data::Enum(_)), variants })
    }
}

impl Input<'_> {
    /// The words in the type's `repr` attributes.
    pub fn repr(&self) -> impl Iterator<Item = Ident> {
        let attrs = self.syntax.attrs.iter().filter(|attr| attr.path().is_ident("repr"));
        let tokens = attrs
            .filter_map(|attr| attr.meta.require_list().ok())
            .flat_map(|list| list.tokens.clone());
        tokens
            .filter_map(|token| if let TokenTree::Ident(word) = token { Some(word) } else { None })
    }
}

impl<'a> Variant<'a> {
    fn parse(
        ident: &'a Ident,
        aliases: Vec<LitStr>,
        fields: &'a Fields,
        all: bool,
    ) -> Result<Self> {
        let positional = matches!(fields, Fields::Unnamed(_));
        let all = all || positional;
        let field = |(field, member): (&'a syn::Field, Member)| {
            let attrs = FieldAttrs::parse(&field.attrs)?;
            let saved = all || attrs.default.is_some() || !attrs.aliases.is_empty();
            Ok(Field {
                member,
                ty: &field.ty,
                attrs,
                implied: if saved { Mode::Bare } else { Mode::Skip },
            })
        };
        let fields = fields.iter().zip(fields.members()).map(field).collect::<Result<_>>()?;
        Ok(Self { ident, aliases, all, positional, fields })
    }
}

impl Field<'_> {
    pub fn mode(&self) -> &Mode {
        self.attrs.mode.as_ref().map_or(&self.implied, |mode| &mode.value)
    }

    pub fn is_saved(&self) -> bool {
        !matches!(self.mode(), Mode::Reset(_) | Mode::Skip)
    }

    pub fn has_attribute(&self) -> bool {
        self.attrs.mode.is_some()
            || self.attrs.default.is_some()
            || !self.attrs.aliases.is_empty()
            || self.attrs.level_id.is_some()
    }

    pub fn name(&self) -> String {
        match &self.member {
            Member::Named(ident) => ident.unraw().to_string(),
            Member::Unnamed(index) => index.index.to_string(),
        }
    }
}
