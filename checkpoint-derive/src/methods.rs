//! The bodies of the codec's methods.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use crate::ast::Field;
use crate::attr::Mode;
use crate::node::is_scalar;
use crate::plan::{Plan, Saved, VariantPlan};

/// Everything in `impl Codec`, except the shape.
pub fn codec_items(plan: &Plan) -> TokenStream {
    let this = &plan.nodes.this;
    let (constants, pack, save) = (constants(plan), pack(plan), save(plan));
    let (restore, rebuild, visits) = (restore(plan), rebuild(plan), visits(plan));
    let (duplicate, slices) = (duplicate(plan), slices(plan));
    let heap = heap(plan);
    let if_clonable = plan.clonable_probe().map(|_| {
        quote! {
            #[inline(always)]
            fn if_clonable<__W: __cp::Cloning<#this>>(__work: __W) -> __cp::Option<__W::Output> {
                <__cp::Answer<__CLONABLE> as __cp::Evidence<#this>>::if_clonable(__work)
            }
        }
    });
    quote! {
        #constants

        #[inline]
        fn pack(__value: &#this, __record: &mut [__cp::u8]) {
            let __record = &mut __record[..<Self as __cp::Codec<#this>>::SIZE];
            #pack
        }

        #save

        #[inline]
        fn restore(&self, __value: &mut #this, __record: &[__cp::u8], __tail: &mut __cp::Reader<'_>) {
            #restore
        }

        #[inline]
        fn rebuild(&self, __record: &[__cp::u8], __tail: &mut __cp::Reader<'_>) -> __cp::Option<#this> {
            #rebuild
        }

        #slices

        #duplicate

        #heap

        #if_clonable

        #visits
    }
}

fn as_codec(Saved { codec, ty, .. }: &Saved) -> TokenStream {
    quote!(<#codec as __cp::Codec<#ty>>)
}

fn tag_size(plan: &Plan) -> TokenStream {
    let count = plan.variants.len();
    quote!({ __cp::tag_size(#count) })
}

fn constants(plan: &Plan) -> TokenStream {
    let sizes = plan.variants.iter().filter(|variant| !variant.saved.is_empty()).map(|variant| {
        let codecs = variant.saved.iter().map(as_codec);
        quote!(#(#codecs::SIZE)+*)
    });
    let tag = if plan.input.is_enum { tag_size(plan) } else { quote!(0) };
    let complex: Vec<_> = plan.complex().map(as_codec).collect();
    quote! {
        const SIZE: __cp::usize = __cp::record_size(#tag, &[#(#sizes),*]);
        const FIXED: __cp::bool = true #(&& #complex::FIXED)*;
        const PLAIN: __cp::bool = true #(&& #complex::PLAIN)*;
    }
}

/// Binds a variant's saved fields, and its reset fields too if they are `written`.
fn pattern(variant: &VariantPlan, written: bool) -> TokenStream {
    let saved = variant.saved.iter().map(|field| (&field.source.member, &field.name));
    let reset =
        variant.reset.iter().filter(|_| written).map(|field| (&field.source.member, &field.name));
    let (path, (members, names)): (_, (Vec<_>, Vec<_>)) =
        (&variant.path, saved.chain(reset).unzip());
    quote!(#path { #(#members: #names,)* .. })
}

/// Matches `__value` against every variant.
fn by_variant(plan: &Plan, arm: impl Fn(u32, &VariantPlan) -> TokenStream) -> TokenStream {
    if plan.variants.is_empty() {
        return quote!(match *__value {});
    }
    let patterns = plan.variants.iter().map(|variant| pattern(variant, false));
    let arms = (0..).zip(&plan.variants).map(|(tag, variant)| arm(tag, variant));
    quote!(match __value { #(#patterns => { #arms })* })
}

fn pack(plan: &Plan) -> TokenStream {
    let tag_size = tag_size(plan);
    by_variant(plan, |tag, variant| {
        let tag = plan
            .input
            .is_enum
            .then(|| quote!(let __record = __cp::put_tag::<#tag_size>(#tag, __record);));
        let fields = variant.saved.iter().map(|Saved { name, ty, codec, .. }| {
            quote!(let __record = __cp::put::<#ty, #codec>(#name, __record);)
        });
        quote!(#tag #(#fields)*)
    })
}

fn save(plan: &Plan) -> Option<TokenStream> {
    plan.complex().next()?;
    let this = &plan.nodes.this;
    let stale = plan.variants.iter().filter(|_| plan.variants.len() > 1).filter_map(|variant| {
        let names: Vec<_> = variant.saved.iter().filter(|field| !field.scalar).map(|field| &field.name).collect();
        let path = &variant.path;
        (!names.is_empty()).then(|| quote!(if let #path { .. } = __value {} else { #(__cp::forget(&mut self.#names);)* }))
    });
    let body = by_variant(plan, |_, variant| {
        let fields = variant.saved.iter().filter(|field| !field.scalar).map(|field| {
            let (codec, name) = (as_codec(field), &field.name);
            let is_cloned =
                matches!(field.source.mode(), Mode::Clone | Mode::CloneAlways | Mode::Cosmetic);
            let heap =
                is_cloned.then(|| plan.nodes.heap(field.source.ty, &quote!(#name))).into_iter();
            quote! {
                #codec::save(&mut self.#name, #name, __out);
                #(#codec::note_heap(&mut self.#name, #heap, __out);)*
            }
        });
        quote!(#(#fields)*)
    });
    Some(quote! {
        #[inline]
        fn save(&mut self, __value: &#this, __out: &mut __cp::Writer) {
            #(#stale)*
            #body
        }
    })
}

/// Declares `__fields`, a reader of the record, and for an enum `__tag`.
fn open_record(plan: &Plan) -> TokenStream {
    let (this, tag_size) = (&plan.nodes.this, tag_size(plan));
    let tag =
        plan.input.is_enum.then(|| quote!(let __tag = __cp::take_tag::<#tag_size>(__fields);));
    quote! {
        let __fields = &mut __cp::Reader::new(&__record[..<Self as __cp::Codec<#this>>::SIZE]);
        #tag
    }
}

fn restore(plan: &Plan) -> TokenStream {
    let (this, open) = (&plan.nodes.this, open_record(plan));
    let hook =
        plan.input.attrs.after_restore.as_ref().map(|_| quote!(Self::__after_restore(__value);));
    let arms = (0u32..).zip(&plan.variants).map(|(tag, variant)| {
        let guard = plan.input.is_enum.then(|| quote!(if __tag == #tag));
        let saved = variant.saved.iter().map(|field| &field.name);
        let (pattern, reset) =
            (pattern(variant, true), variant.reset.iter().map(|field| &field.name));
        quote! {
            #pattern #guard => {
                #(__cp::restore(&self.#saved, #saved, __fields, __tail);)*
                #(*#reset = Self::#reset();)*
            }
        }
    });
    if !plan.input.is_enum {
        return quote!(#open match __value { #(#arms)* } #hook);
    }
    let assign = quote!(return __cp::assign(self, __value, __record, __tail));
    quote! {
        if __cp::assigns::<#this>() {
            #assign;
        }
        #open
        match __value { #(#arms)* _ => #assign }
        #hook
    }
}

/// An expression that builds a variant from `__fields` and `__tail`, or returns `None`.
fn construct(VariantPlan { path, saved, reset, .. }: &VariantPlan) -> TokenStream {
    let saved = saved.iter().map(|Saved { source, name, .. }| {
        let member = &source.member;
        quote!(#member: __cp::rebuild(&self.#name, __fields, __tail)?)
    });
    let (members, names) =
        (reset.iter().map(|field| &field.source.member), reset.iter().map(|field| &field.name));
    quote!(#path { #(#saved,)* #(#members: Self::#names(),)* })
}

fn rebuild(plan: &Plan) -> TokenStream {
    if plan.has_untagged() || plan.variants.is_empty() {
        return quote!(__cp::None);
    }
    let mut values = plan.variants.iter().map(construct);
    // The last variant takes every tag that is left, so that there is no branch for a bad one.
    let (last, tags) = (values.next_back(), 0u32..plan.variants.len() as u32);
    let value = if plan.input.is_enum {
        quote!(match __tag { #(#tags => #values,)* _ => #last })
    } else {
        quote!(#last)
    };
    let (this, open) = (&plan.nodes.this, open_record(plan));
    let empty = plan.variants.iter().find(|variant| variant.source.fields.is_empty());
    let draft = empty.filter(|_| plan.complex().next().is_some()).map(|VariantPlan { path, .. }| {
        quote!(if __tail.leaves_out::<#this, Self>(__record) { return __cp::Some(#path {}); })
    });
    match plan.input.attrs.after_restore {
        Some(_) => quote! {
            #draft
            #open
            let mut __value = #value;
            if !__tail.is_draft() {
                Self::__after_restore(&mut __value);
            }
            __cp::Some(__value)
        },
        None => quote!(#draft #open __cp::Some(#value)),
    }
}

/// One copy for a whole slice, if the struct turns out to be `Pod` and laid out like its record.
fn slices(plan: &Plan) -> Option<TokenStream> {
    let (this, fields) = (&plan.nodes.this, plan.all_saved().map(as_codec));
    let in_order = plan.input.repr().any(|repr| repr == "C" || repr == "transparent");
    let all_saved =
        plan.variants.iter().all(|variant| variant.saved.len() == variant.source.fields.len());
    let fits =
        in_order && all_saved && !plan.input.is_enum && plan.input.attrs.after_restore.is_none();
    let pod = quote! {
        <<__cp::Node<#this, { __cp::kind(|| __cp::Probe::<#this, (), { __cp::POD_PROBE }>::NEW.kind()) }>
            as __cp::Pick>::Codec as __cp::Codec<#this>>
    };
    (fits && plan.input.syntax.generics.params.is_empty()).then(|| quote! {
        const RAW: __cp::bool = #pod::RAW #(&& #fields::RAW)*;

        #[inline]
        fn pack_slice(__values: &[#this], __records: &mut [__cp::u8]) {
            let __pack = if Self::RAW { #pod::pack_slice } else { __cp::pack_each::<#this, Self> };
            __pack(__values, __records);
        }

        #[inline]
        fn restore_slice(__values: &mut [#this], __records: &[__cp::u8]) {
            let __restore = if Self::RAW { #pod::restore_slice } else { __cp::restore_each::<#this, Self> };
            __restore(__values, __records);
        }
    })
}

/// Goes field by field, for a struct that may not be whole, or whose hook a rebuild would run.
fn duplicate(plan: &Plan) -> Option<TokenStream> {
    let has_hook = plan.input.attrs.after_restore.is_some();
    let is_plain = !(has_hook || plan.has_untagged() || plan.complex().next().is_some());
    let whole = plan.input.is_enum || is_plain;
    let VariantPlan { source, path, saved, reset } = plan.variants.first().filter(|_| !whole)?;
    let this = &plan.nodes.this;
    let fields = source.fields.iter().map(|field| {
        let member = &field.member;
        let codec = saved.iter().find(|saved| saved.source.member == *member).map(as_codec);
        let reset = reset.iter().find(|reset| reset.source.member == *member);
        let otherwise = match (codec, reset.map(|reset| &reset.name)) {
            (Some(codec), _) => quote!(#codec::duplicate),
            (_, Some(reset)) => quote!(|_| __cp::Some(Self::#reset())),
            _ => quote!(|_| __cp::None),
        };
        quote!(#member: __cp::Twin(&__value.#member).__duplicate(#otherwise)?)
    });
    Some(quote! {
        #[inline]
        fn duplicate(__value: &#this) -> __cp::Option<#this> {
            use __cp::Uncloneable as _;
            __cp::Some(#path { #(#fields,)* })
        }
    })
}

/// Adds up every field, tagged or not.
fn heap(plan: &Plan) -> Option<TokenStream> {
    let may_own = |field: &&Field| !is_scalar(field.ty);
    plan.input.variants.iter().flat_map(|variant| &variant.fields).find(may_own)?;
    let this = &plan.nodes.this;
    let arms = plan.variants.iter().map(|VariantPlan { source, path, .. }| {
        let fields = source.fields.iter().filter(may_own);
        let members = fields.clone().map(|field| &field.member);
        let names: Vec<_> =
            (0..fields.clone().count()).map(|index| format_ident!("__field{index}")).collect();
        let heaps =
            fields.zip(&names).map(|(field, name)| plan.nodes.heap(field.ty, &quote!(#name)));
        quote!(#path { #(#members: #names,)* .. } => 0 #(+ #heaps)*,)
    });
    Some(quote! {
        #[inline]
        fn heap(__value: &#this) -> __cp::usize {
            match __value { #(#arms)* }
        }
    })
}

/// The methods that look into fields. Only a struct's are restored in place, or have collections.
fn visits(plan: &Plan) -> Option<TokenStream> {
    plan.complex().next()?;
    let (this, in_place) = (&plan.nodes.this, !plan.input.is_enum);
    let codecs: Vec<_> = plan.complex().map(as_codec).collect();
    let members: Vec<_> = plan.complex().map(|field| &field.source.member).collect();
    let names: Vec<_> = plan.complex().map(|field| &field.name).collect();
    let values = members.iter().map(|member| match in_place {
        true => quote!(__value.map(|__value| &__value.#member)),
        false => quote!(__cp::None),
    });
    let collections = in_place.then(|| {
        let check_file = check_file(plan);
        quote! {
            #check_file

            #[inline]
            fn collections(__value: &#this, __visit: &mut __cp::Visit<'_>) {
                #(#codecs::collections(&__value.#members, __visit);)*
            }

            #[inline]
            fn collections_mut(__value: &mut #this, __visit: &mut __cp::VisitMut<'_>) {
                #(#codecs::collections_mut(&mut __value.#members, __visit);)*
            }
        }
    });
    Some(quote! {
        #[inline]
        fn check(&self, __value: __cp::Option<&#this>) -> __cp::Result<(), __cp::RestoreError> {
            #(#codecs::check(&self.#names, #values)?;)*
            __cp::Ok(())
        }

        #[inline]
        fn compare_kept(&mut self, __earlier: &mut Self, __likeness: &mut __cp::Likeness) {
            #(#codecs::compare_kept(&mut self.#names, &mut __earlier.#names, __likeness);)*
        }

        #[inline]
        fn pointers(&self, __visit: &mut __cp::VisitPointers<'_>) {
            #(#codecs::pointers(&self.#names, __visit);)*
        }

        #collections
    })
}

/// Passes each saved field of a struct its part of a file's record.
fn check_file(plan: &Plan) -> TokenStream {
    let this = &plan.nodes.this;
    let open = open_record(plan);
    let fields = plan.all_saved().map(|Saved { source, ty, codec, .. }| {
        let member = &source.member;
        let label = format!("{}.{}", plan.input.syntax.ident.unraw(), source.name());
        quote!(__cp::check_field::<#ty, #codec>(&__value.#member, #label, __fields, __tail)?;)
    });
    quote! {
        fn check_file(__value: &#this, __record: &[__cp::u8], __tail: &mut __cp::Reader<'_>) -> __cp::Result<(), __cp::Refusal> {
            #open
            #(#fields)*
            __cp::Ok(())
        }
    }
}
