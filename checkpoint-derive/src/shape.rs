//! The static schema.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;

use crate::ast::Field;
use crate::attr::Mode;
use crate::plan::{Plan, Saved, VariantPlan};
use crate::tokens::mentions;

pub fn method(plan: &Plan) -> TokenStream {
    let (this, variants) = (&plan.nodes.this, plan.variants.iter().map(variant));
    let (name, aliases) = (plan.input.syntax.ident.unraw().to_string(), &plan.input.attrs.aliases);
    let form = match plan.input.is_enum {
        true => quote!(__cp::Form::Enum(&const { [#(#variants),*] })),
        false => quote!(__cp::Form::Struct(&const { #(#variants)* })),
    };
    let version = plan.input.attrs.version.iter().map(|version| &version.value);
    let resets = plan.variants.iter().any(|variant| !variant.reset.is_empty());
    let visit = (resets || plan.input.attrs.after_restore.is_some())
        .then(|| quote!(.and(__cp::Care::VISIT)));
    let cosmetic = plan.all_saved().any(is_cosmetic).then(|| quote!(.and(__cp::Care::KEPT)));
    let exact = plan.clonable_probe().map(|_| quote!(.clone_exact(__cp::is_clonable(__CLONABLE))));
    quote! {
        fn shape() -> &'static __cp::Shape {
            const {
                &__cp::Shape::of::<#this>(<Self as __cp::Codec<#this>>::SIZE, #form)
                    .declared_as(&[#name #(, #aliases)*])
                    .needing(__cp::Care::NONE #visit #cosmetic)
                    #exact
                    #(.of_version(#version))*
            }
        }
    }
}

/// No tool sees such a field.
fn is_cosmetic(field: &Saved) -> bool {
    matches!(field.source.mode(), Mode::Cosmetic)
}

fn variant(VariantPlan { source, saved, reset, .. }: &VariantPlan) -> TokenStream {
    let name = source.ident.unraw().to_string();
    let aliases = &source.aliases;
    let fields = saved.iter().filter(|saved| !is_cosmetic(saved)).map(field);
    let untagged = source.fields.iter().filter(|field| matches!(field.mode(), Mode::Skip));
    let holds_saves = |name: &syn::Ident| name == "Snapshot" || name == "History";
    let suspects =
        untagged.clone().filter(|field| !mentions(field.ty, &holds_saves)).map(Field::name);
    let untagged = untagged.map(Field::name);
    let reset = reset.iter().map(|reset| reset.source.name());
    quote! {
        __cp::Variant::new(#name, &const { [#(#fields),*] })
            .with(&[#(#aliases),*], &[#(#untagged),*])
            .suspecting(&[#(#suspects),*], &[#(#reset),*])
    }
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
