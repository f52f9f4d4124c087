//! The static schema.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;

use crate::attr::Mode;
use crate::plan::{Plan, Saved, VariantPlan};

pub fn method(plan: &Plan) -> TokenStream {
    let (this, variants) = (&plan.nodes.this, plan.variants.iter().map(variant));
    let (name, aliases) = (plan.input.syntax.ident.unraw().to_string(), &plan.input.attrs.aliases);
    let form = match plan.input.is_enum {
        true => quote!(__cp::Form::Enum(&const { [#(#variants),*] })),
        false => quote!(__cp::Form::Struct(&const { #(#variants)* })),
    };
    let version = plan.input.attrs.version.iter().map(|version| &version.value);
    let resets = plan.variants.iter().any(|variant| !variant.reset.is_empty());
    let care = if resets || plan.input.attrs.after_restore.is_some() {
        quote!(VISIT)
    } else {
        quote!(NONE)
    };
    quote! {
        fn shape() -> &'static __cp::Shape {
            const {
                &__cp::Shape::of::<#this>(<Self as __cp::Codec<#this>>::SIZE, #form)
                    .declared_as(&[#name #(, #aliases)*])
                    .needing(__cp::Care::#care)
                    #(.of_version(#version))*
            }
        }
    }
}

fn variant(VariantPlan { source, saved, .. }: &VariantPlan) -> TokenStream {
    let (name, aliases, fields) =
        (source.ident.unraw().to_string(), &source.aliases, saved.iter().map(field));
    let untagged = source
        .fields
        .iter()
        .filter(|field| matches!(field.mode(), Mode::Skip))
        .map(|field| field.name());
    quote!(__cp::Variant::new(#name, &const { [#(#fields),*] }).with(&[#(#aliases),*], &[#(#untagged),*]))
}

fn field(Saved { source, ty, codec, default, .. }: &Saved) -> TokenStream {
    let (name, aliases) = (source.name(), &source.attrs.aliases);
    let default = match default {
        Some(function) => {
            quote!(__cp::Some(|__out| __cp::write_default::<#ty, #codec>(__out, Self::#function())))
        }
        None => quote!(__cp::None),
    };
    let level_id = source.attrs.level_id.as_ref().map(|_| quote!(.as_level_id()));
    quote!(__cp::Field::new(#name, <#codec as __cp::Codec<#ty>>::shape).with(&[#(#aliases),*], #default)#level_id)
}
