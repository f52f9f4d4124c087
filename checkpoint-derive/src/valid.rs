//! The mistakes that can be seen in the syntax. Generation cannot fail once these pass.

use std::collections::HashSet;

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Error, LitStr, Result, Type};

use crate::ast::{Field, Input, Variant};
use crate::attr::{Mode, TypeAttrs};
use crate::tokens::{last_segment, parts};

pub fn check(input: &Input) -> Result<()> {
    if let Some(serde) = &input.attrs.serde {
        return check_serde(input, serde.span);
    }
    check_repr(input)?;
    check_names(
        input.variants.iter().map(|variant| (variant.ident.unraw().to_string(), &variant.aliases)),
    )?;
    for variant in &input.variants {
        check_tags(input, variant)?;
        let saved = variant.fields.iter().filter(|field| field.is_saved());
        check_names(saved.map(|field| (field.name(), &field.attrs.aliases)))?;
        variant.fields.iter().try_for_each(|field| check_field(input, field))?;
    }
    Ok(())
}

const SHARED_IN_SERDE: &str = "`serde` saves a clone, which would restore this pointer but not what it points to; give the field a bare `#[checkpoint]`, which restores both";

fn check_serde(input: &Input, span: Span) -> Result<()> {
    let TypeAttrs { all, after_restore, version, aliases, .. } = &input.attrs;
    let is_tagged = |variant: &Variant| {
        !variant.aliases.is_empty() || variant.fields.iter().any(Field::has_attribute)
    };
    if all.is_some()
        || after_restore.is_some()
        || version.is_some()
        || !aliases.is_empty()
        || input.variants.iter().any(is_tagged)
    {
        return Err(Error::new(
            span,
            "`serde` saves the whole type, so it goes with no other `#[checkpoint]`; use serde's own attributes, or move `serde` to the fields that need it",
        ));
    }
    let mut fields = input.variants.iter().flat_map(|variant| &variant.fields);
    let shared = fields.find_map(|field| find(field.ty, &is_shared_cell));
    shared.map_or(Ok(()), |ty| Err(Error::new_spanned(ty, SHARED_IN_SERDE)))
}

fn check_repr(input: &Input) -> Result<()> {
    let packed = input.repr().find(|repr| repr == "packed");
    packed.map_or(Ok(()), |attr| {
        Err(Error::new_spanned(
            attr,
            "the fields of a packed struct cannot be borrowed; remove the derive, make it `Copy`, and tag the field that holds it",
        ))
    })
}

fn check_names<'a>(items: impl Iterator<Item = (String, &'a Vec<LitStr>)> + Clone) -> Result<()> {
    let mut names: HashSet<String> = items.clone().map(|(name, _)| name).collect();
    match items.flat_map(|(_, aliases)| aliases).find(|alias| !names.insert(alias.value())) {
        Some(alias) => {
            Err(Error::new_spanned(alias, "this name is already in use here; remove the alias"))
        }
        None => Ok(()),
    }
}

fn check_tags(input: &Input, variant: &Variant) -> Result<()> {
    let untagged = variant.fields.iter().filter(|field| !field.has_attribute()).count();
    if !variant.all
        && untagged == variant.fields.len()
        && untagged > 0
        && input.attrs.after_restore.is_none()
    {
        return Err(Error::new_spanned(
            variant.ident,
            "no field is tagged; put `#[checkpoint]` on those to save or `#[checkpoint(all)]` on the type, or mark one `#[checkpoint(skip)]` if only the object's existence matters",
        ));
    }
    let mut modes = variant.fields.iter().filter_map(|field| field.attrs.mode.as_ref());
    match modes.find(|mode| matches!(mode.value, Mode::Bare)) {
        Some(bare) if untagged > 0 && (input.is_enum || variant.positional) => Err(Error::new(
            bare.span,
            match input.is_enum {
                true => {
                    "every field of an enum is saved, tagged or not; remove this tag, and mark any field that must not be saved `#[checkpoint(reset)]`"
                }
                false => {
                    "every field of a tuple struct is saved, tagged or not; remove this tag, and mark any field to leave alone `#[checkpoint(skip)]`"
                }
            },
        )),
        _ => Ok(()),
    }
}

fn check_field(input: &Input, field: &Field) -> Result<()> {
    let for_files = field.attrs.default.is_some()
        || !field.attrs.aliases.is_empty()
        || field.attrs.level_id.is_some();
    if let Some(level_id) = field.attrs.level_id.as_ref().filter(|_| input.is_enum) {
        return Err(Error::new(
            level_id.span,
            "`level_id` goes on a field of the level's own struct",
        ));
    }
    if let Some(mode) = &field.attrs.mode {
        if input.is_enum && matches!(mode.value, Mode::Skip) {
            return Err(Error::new(
                mode.span,
                "a restore may have to create this variant, so no field can be skipped; write `#[checkpoint(reset)]`",
            ));
        }
        if for_files && (!field.is_saved() || matches!(mode.value, Mode::Cosmetic)) {
            return Err(Error::new(
                mode.span,
                "this field is in no file, so it takes no `default`, `alias` or `level_id`",
            ));
        }
    }
    let (found, message) = match field.mode() {
        Mode::Clone | Mode::CloneAlways => (
            find(field.ty, &is_shared_cell),
            "`clone` would restore this pointer but not what it points to; write a bare `#[checkpoint]`, which restores both, or `#[checkpoint(pointer)]` if the pointer is all that matters",
        ),
        Mode::Serde => (find(field.ty, &is_shared_cell), SHARED_IN_SERDE),
        Mode::Bare => (
            find(
                field.ty,
                &|ty| matches!(ty, Type::Reference(reference) if is_cell(&reference.elem)),
            ),
            "this would restore the reference but not what it points to; use `#[checkpoint(with = ..)]`, or `#[checkpoint(pointer)]` if the reference is all that matters",
        ),
        _ => return Ok(()),
    };
    found.map_or(Ok(()), |ty| Err(Error::new_spanned(ty, message)))
}

fn find<'a>(ty: &'a Type, wanted: &impl Fn(&Type) -> bool) -> Option<&'a Type> {
    if wanted(ty) { Some(ty) } else { parts(ty).into_iter().find_map(|part| find(part, wanted)) }
}

fn is_cell(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|name| match name.as_str() {
        "Cell" | "RefCell" | "Mutex" | "RwLock" => !parts(ty).is_empty(),
        _ => ["AtomicBool", "AtomicU", "AtomicI"].iter().any(|atomic| name.starts_with(atomic)),
    })
}

fn is_shared_cell(ty: &Type) -> bool {
    matches!(last_segment(ty).as_deref(), Some("Rc" | "Arc")) && parts(ty).into_iter().any(is_cell)
}
