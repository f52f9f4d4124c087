//! `#[checkpoint(fields(..))]`: a foreign struct is saved as a derived one with the same fields.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Field, Ident, Type, parse_quote};

use crate::attr::TypeAttrs;
use crate::tokens::{at, item_of_list, last_segment};

/// The adapter for a field of type `ty`, and the items that define it.
pub fn adapter(
    name: &Ident,
    ty: &Type,
    fields: &[Field],
    attrs: &TypeAttrs,
) -> (Type, TokenStream) {
    if let Some(item) = item_of_list(ty) {
        let (inner, items) = adapter(name, item, fields, attrs);
        return (parse_quote!(__cp::Each<#inner>), items);
    }
    let (adapter, foreign) = (format_ident!("{name}_adapter"), format_ident!("{name}_type"));
    // It has the foreign type's name, which is what files and diffs then show.
    let mirror = Ident::new(&last_segment(ty).unwrap_or("Fields".into()), Span::call_site());
    let core = attrs.core.iter().map(|core| &core.value);
    let names: Vec<_> = fields.iter().map(|field| &field.ident).collect();
    let build = at(quote!(#foreign), ty);
    let items = quote! {
        pub struct #adapter;
        type #foreign = #ty;

        const _: () = {
            #[derive(__cp::Checkpoint, __cp::Clone)]
            #[checkpoint(all #(, crate = #core)*)]
            pub struct #mirror { #(#fields),* }

            impl __cp::Convert<#foreign> for #adapter {
                type State = #mirror;
                const PURE: __cp::bool = true;
                const IS_LOSSLESS: __cp::bool = true;

                #[inline]
                fn to_state(__value: &#foreign) -> #mirror {
                    #mirror { #(#names: __value.#names),* }
                }

                #[inline]
                fn from_state(__state: #mirror) -> #foreign {
                    #build { #(#names: __state.#names),* }
                }
            }
        };
    };
    (parse_quote!(#adapter), items)
}
