//! Packing small enums without a branch. The core's module of the same name says why.

use proc_macro2::TokenStream;
use quote::quote;

use crate::methods::construct;
use crate::plan::{Plan, Saved, VariantPlan};

/// What `pack` and `restore` start with for a small enum with data, whose variant is hard to guess.
pub fn prologues(plan: &Plan) -> Option<(TokenStream, TokenStream)> {
    let resets = plan.variants.iter().any(|variant| !variant.reset.is_empty());
    plan.all_saved().next().filter(|_| (2..=6).contains(&plan.variants.len()) && !resets)?;
    let codec = &plan.nodes.this;
    let codec = quote!(<Self as __cp::Codec<#codec>>);
    let suits = quote!(const { __cp::suits(#codec::INERT, #codec::SIZE - 1) });
    let (paths, tags) =
        (plan.variants.iter().map(|variant| &variant.path), 0u32..plan.variants.len() as u32);

    let packs = tags.clone().zip(&plan.variants).filter(|(_, variant)| !variant.saved.is_empty());
    let packs = packs.map(|(tag, VariantPlan { path, saved, .. })| {
        let fields = saved.iter().map(|Saved { source, ty, codec, .. }| {
            let member = &source.member;
            quote! {
                let __field = if let #path { #member: __field, .. } = __value { __cp::Some(__field) } else { __cp::None };
                let __to = __cp::put_either::<#ty, #codec>(__field, __to);
            }
        });
        quote!(__cp::payload(__tag == #tag, |__to| { #(#fields)* }))
    });
    let build = |variant| {
        let value = construct(variant, &quote!(&mut __cp::Reader::new(&[])));
        quote!(|__fields| __cp::Some(#value))
    };
    let smallest = plan.variants.iter().min_by_key(|variant| variant.saved.len()).map(build);
    let restores = tags.clone().zip(&plan.variants).map(|(tag, variant)| {
        let (any, build) = (variant.saved.iter().all(|field| field.scalar), build(variant));
        // The first is always written, and any other that is there writes over it.
        let present = if tag == 0 && any { quote!(true) } else { quote!(__tag == #tag) };
        quote!(__bin.assign::<#any>(#present, __value, &__record[1..#codec::SIZE], #build);)
    });
    let tags = tags.clone();
    let pack = quote! {
        if #suits {
            let __tag = match __value { #(#paths { .. } => #tags,)* };
            return __cp::put_payload(__tag, #(#packs)|*, __record);
        }
    };
    let restore = quote! {
        if #suits {
            let __tag = __cp::take_tag::<1>(&mut __cp::Reader::new(__record));
            return __cp::Bin::with(#smallest, |mut __bin| { #(#restores)* });
        }
    };
    Some((pack, restore))
}
