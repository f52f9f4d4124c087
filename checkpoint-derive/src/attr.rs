//! Reading `#[checkpoint(..)]`.

use proc_macro2::Span;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprPath, LitStr, Meta, Path, Result, Token, Type};

/// What is done with a field.
pub enum Mode {
    Bare,
    Clone,
    /// `Clone`, where `==` is not to be trusted.
    CloneAlways,
    Cosmetic,
    Serde,
    Asset(Box<Type>),
    /// `Clone`, where the user has said that a pointer's target need not be restored.
    Pointer,
    With(Box<Type>),
    Fields(Vec<syn::Field>),
    Reset(Option<Box<Expr>>),
    Skip,
}

/// A value, and the attribute that gave it.
pub struct Tagged<T> {
    pub value: T,
    pub span: Span,
}

#[derive(Default)]
pub struct FieldAttrs {
    pub mode: Option<Tagged<Mode>>,
    pub default: Option<Tagged<Option<Box<Expr>>>>,
    pub level_id: Option<Tagged<()>>,
    pub aliases: Vec<LitStr>,
}

#[derive(Default)]
pub struct TypeAttrs {
    pub all: Option<Tagged<()>>,
    pub serde: Option<Tagged<()>>,
    pub after_restore: Option<Tagged<ExprPath>>,
    pub core: Option<Tagged<Path>>,
    pub version: Option<Tagged<Expr>>,
    pub aliases: Vec<LitStr>,
}

impl Mode {
    fn name(&self) -> &'static str {
        match self {
            Self::Bare => "#[checkpoint]",
            Self::Clone => "clone",
            Self::CloneAlways => "clone_always",
            Self::Cosmetic => "cosmetic",
            Self::Serde => "serde",
            Self::Asset(_) => "asset",
            Self::Pointer => "pointer",
            Self::With(_) => "with",
            Self::Fields(_) => "fields",
            Self::Reset(_) => "reset",
            Self::Skip => "skip",
        }
    }
}

fn ours(attrs: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("checkpoint"))
}

/// Passes each option of `attr` to `option`, with its name.
fn options(
    attr: &Attribute,
    mut option: impl FnMut(&str, ParseNestedMeta) -> Result<()>,
) -> Result<()> {
    match &attr.meta {
        Meta::List(list) if !list.tokens.is_empty() => attr.parse_nested_meta(|meta| {
            let name = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
            option(&name, meta)
        }),
        _ => Err(Error::new_spanned(attr, "write `#[checkpoint]`, or `#[checkpoint(option)]`")),
    }
}

fn set<T>(
    slot: &mut Option<Tagged<T>>,
    name: &str,
    meta: &ParseNestedMeta,
    value: T,
) -> Result<()> {
    match slot.replace(Tagged { value, span: meta.path.span() }) {
        Some(_) => {
            Err(Error::new_spanned(&meta.path, format!("`{name}` is given twice; remove one")))
        }
        None => Ok(()),
    }
}

/// Parses the `= value` that must follow, or else shows how it is written.
fn value<T: syn::parse::Parse>(meta: &ParseNestedMeta, example: &str) -> Result<T> {
    let help = |span| Error::new(span, format!("write `#[checkpoint({example})]`"));
    let input = meta.value().map_err(|_| help(meta.path.span()))?;
    let span = input.span();
    input.parse().map_err(|_| help(span))
}

fn optional_expr(meta: &ParseNestedMeta, example: &str) -> Result<Option<Box<Expr>>> {
    if meta.input.is_empty() || meta.input.peek(Token![,]) {
        Ok(None)
    } else {
        value(meta, example).map(Some)
    }
}

fn flag(meta: &ParseNestedMeta, name: &str) -> Result<()> {
    if meta.input.is_empty() || meta.input.peek(Token![,]) {
        return Ok(());
    }
    Err(Error::new_spanned(
        &meta.path,
        format!("`{name}` takes no value; write `#[checkpoint({name})]`"),
    ))
}

fn fields(meta: &ParseNestedMeta) -> Result<Vec<syn::Field>> {
    let parse = || {
        let list;
        syn::parenthesized!(list in meta.input);
        Ok(list.parse_terminated(syn::Field::parse_named, Token![,])?.into_iter().collect())
    };
    let help = "write `#[checkpoint(fields(x: f32, y: f32))]`, with each field and its type";
    parse().map_err(|_: Error| Error::new_spanned(&meta.path, help))
}

fn alias(meta: &ParseNestedMeta) -> Result<LitStr> {
    value(meta, "alias = \"old_name\"")
}

impl FieldAttrs {
    pub fn parse(attrs: &[Attribute]) -> Result<Self> {
        let mut parsed = Self::default();
        for attr in ours(attrs) {
            if let Meta::Path(path) = &attr.meta {
                parsed.set_mode(Mode::Bare, path)?;
                continue;
            }
            options(attr, |name, meta| {
                let mode = match name {
                    "clone" => flag(&meta, name).map(|()| Mode::Clone)?,
                    "clone_always" => flag(&meta, name).map(|()| Mode::CloneAlways)?,
                    "cosmetic" => flag(&meta, name).map(|()| Mode::Cosmetic)?,
                    "serde" => flag(&meta, name).map(|()| Mode::Serde)?,
                    "asset" => Mode::Asset(value(&meta, "asset = YourKeys")?),
                    "pointer" => flag(&meta, name).map(|()| Mode::Pointer)?,
                    "skip" => flag(&meta, name).map(|()| Mode::Skip)?,
                    "with" => Mode::With(value(&meta, "with = YourType")?),
                    "fields" => Mode::Fields(fields(&meta)?),
                    "reset" => Mode::Reset(optional_expr(&meta, "reset = expression")?),
                    "alias" => return alias(&meta).map(|alias| parsed.aliases.push(alias)),
                    "default" => {
                        let expr = optional_expr(&meta, "default = expression")?;
                        return set(&mut parsed.default, name, &meta, expr);
                    }
                    "level_id" => {
                        flag(&meta, name)?;
                        return set(&mut parsed.level_id, name, &meta, ());
                    }
                    "all" | "after_restore" | "crate" | "version" => {
                        return Err(
                            meta.error(format!("`{name}` goes on the type, not on a field"))
                        );
                    }
                    _ => {
                        return Err(meta.error(
                            "unknown option; a field takes `clone`, `clone_always`, `pointer`, `serde`, `asset`, `cosmetic`, `with`, `fields`, `reset`, `skip`, `default`, `alias` or `level_id`",
                        ));
                    }
                };
                parsed.set_mode(mode, &meta.path)
            })?;
        }
        Ok(parsed)
    }

    fn set_mode(&mut self, mode: Mode, path: &Path) -> Result<()> {
        let new = mode.name();
        let message = match self.mode.replace(Tagged { value: mode, span: path.span() }) {
            None => return Ok(()),
            Some(old) if old.value.name() == new => format!("`{new}` is given twice; remove one"),
            Some(old) => format!("`{new}` conflicts with `{}`; keep one", old.value.name()),
        };
        Err(Error::new_spanned(path, message))
    }
}

impl TypeAttrs {
    pub fn parse(attrs: &[Attribute]) -> Result<Self> {
        let mut parsed = Self::default();
        for attr in ours(attrs) {
            if let Meta::Path(_) = &attr.meta {
                return Err(Error::new_spanned(
                    attr,
                    "to tag every field, write `#[checkpoint(all)]`",
                ));
            }
            options(attr, |name, meta| {
                match name {
                "all" => flag(&meta, name).and_then(|()| set(&mut parsed.all, name, &meta, ())),
                "serde" => flag(&meta, name).and_then(|()| set(&mut parsed.serde, name, &meta, ())),
                "after_restore" => {
                    let path = value(&meta, "after_restore = Self::your_method")?;
                    set(&mut parsed.after_restore, name, &meta, path)
                }
                "version" => set(&mut parsed.version, name, &meta, value(&meta, "version = 1")?),
                "crate" => {
                    set(&mut parsed.core, name, &meta, value(&meta, "crate = path::to::it")?)
                }
                "alias" => alias(&meta).map(|alias| parsed.aliases.push(alias)),
                "clone" | "clone_always" | "cosmetic" | "asset" | "pointer" | "with" | "fields" | "reset" | "skip" | "default" | "level_id" => {
                    Err(meta.error(format!("`{name}` goes on a field, not on the type")))
                }
                _ => Err(meta.error(
                    "unknown option; a type takes `all`, `serde`, `after_restore`, `alias`, `version` or `crate`",
                )),
            }
            })?;
        }
        Ok(parsed)
    }
}

/// A variant's former names.
pub fn variant_aliases(attrs: &[Attribute]) -> Result<Vec<LitStr>> {
    const HELP: &str =
        "every variant is saved, and takes only `#[checkpoint(alias = \"OldName\")]`";
    let mut aliases = Vec::new();
    for attr in ours(attrs) {
        if let Meta::Path(_) = &attr.meta {
            return Err(Error::new_spanned(attr, HELP));
        }
        options(attr, |name, meta| match name {
            "alias" => alias(&meta).map(|alias| aliases.push(alias)),
            _ => Err(meta.error(HELP)),
        })?;
    }
    Ok(aliases)
}
