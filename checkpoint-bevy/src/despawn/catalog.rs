//! Decides how each type of component is carried across a despawn.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::archetype::Archetype;
use bevy_ecs::component::{ComponentCloneBehavior, ComponentId, ComponentInfo};
use bevy_ecs::lifecycle::ComponentHook;
use bevy_ecs::observer::ObservedBy;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use bevy_reflect::TypeInfo;

use super::ops::{ReflectOps, TypedOps, Value, ValueOps};
use crate::common::engine::{Owner, Role, TypeName};
use crate::common::lists::put_with;

/// What the game, or the plugin on its behalf, has said about one type.
#[derive(Clone, Default)]
pub(crate) struct Declaration {
    pub typed: Option<TypedOps>,
    /// Whether a column saves it, and if so whether the saved fields are enough to build one.
    pub column: Option<Coverage>,
    pub link: Option<LinkEnd>,
    /// Overrides the role that it has by its name.
    pub role: Option<Role>,
    /// Whether the game leaves it out of checkpoints on purpose.
    pub ignored: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    Whole,
    InPart,
}

/// One end of a registered relationship.
#[derive(Clone, Copy)]
pub(crate) enum LinkEnd {
    Source { has_fields: bool, target: fn(EntityRef) -> Option<Entity> },
    Target(TypedSources),
}

/// The functions that were compiled for a registered relationship.
#[derive(Clone, Copy)]
pub(crate) struct TypedSources {
    pub list: fn(EntityRef, &mut Vec<Entity>),
    /// Makes a link to an entity. `None` if a link has fields of its own.
    pub link_to: Option<fn(Entity) -> Value>,
}

/// What a capture does with a component.
#[derive(Clone)]
pub(crate) enum Treatment {
    /// Nothing: the engine or the restore makes a new one.
    Skip,
    /// Nothing, and a destroyed entity keeps it.
    Stay,
    /// Copies it into the record.
    Copy,
    /// Puts a default value into the record.
    Reset,
    /// Copies it to where its column or relationship looks for removed values.
    CopyAsRemoved,
    /// Copies it, to be inserted after everything else unless the engine has derived it by then.
    CopyAsLateLink,
    /// It lists the sources of a relationship. Copies their links, which Bevy is about to cut.
    Sources(Sources),
    /// It is an end of the relationship with this name, which there is no way to follow.
    UnknownLink(String),
    Observer,
    ObservedBy,
}

#[derive(Clone)]
pub(crate) struct Sources {
    /// The `Relationship` component on each source.
    pub link: ComponentId,
    /// Whether the sources are despawned with their target.
    pub owns: bool,
    /// `None` if they have to be found by reflection.
    pub typed: Option<TypedSources>,
}

/// Everything that is known about one type of component.
pub(crate) struct ComponentType {
    pub id: ComponentId,
    /// Without paths, for messages.
    pub name: String,
    pub owner: Owner,
    pub role: Role,
    pub treatment: Treatment,
    pub ops: ValueOps,
    pub column: Option<Coverage>,
    /// Whether it is the source end of a relationship.
    pub is_link: bool,
    /// If that relationship is registered, reads the target of an entity's link.
    pub link_target: Option<fn(EntityRef) -> Option<Entity>>,
    /// Whether Bevy's entity cloner can copy it.
    pub is_clone: bool,
    pub needs_drop: bool,
    /// Whether it has a hook that runs when it is inserted or removed.
    pub has_hooks: bool,
    /// Whether it has a despawn hook that only a real despawn can run.
    pub has_unreachable_hook: bool,
    pub is_set_up_when_added: bool,
    /// Whether it is left out of records, for the game or another plugin to make anew.
    pub is_derived_by_game: bool,
    /// Whether its owner is the game, and it is not one of this crate's.
    pub is_games_own: bool,
    /// Itself, and what it requires.
    pub brings: Vec<ComponentId>,
    /// Whether any of those has hooks, and whether any of the game's own has.
    pub brings_hooks: bool,
    pub brings_game_hooks: bool,
}

impl ComponentType {
    /// Whether it is data that was put on the entity, and not a link's target or something derived.
    pub fn is_authored(&self) -> bool {
        matches!(self.treatment, Treatment::Copy | Treatment::CopyAsRemoved)
    }
}

/// The components of one archetype.
pub(crate) struct Layout {
    /// In the order in which they go back on: those without hooks first and those with the game's last,
    /// so that a hook finds as much of the entity as it can, and each after those that it requires, so that no default
    /// value ever stands in for a real one.
    pub types: Vec<Arc<ComponentType>>,
    /// Those that a destroy removes, in the order in which a despawn would run their hooks.
    pub stripped: Vec<ComponentId>,
}

impl Layout {
    /// Whether `kind` comes back by itself, and as it was, because another component requires it.
    pub fn recreates(&self, kind: &ComponentType, world: &World) -> bool {
        let is_empty =
            world.components().get_info(kind.id).is_some_and(|info| info.layout().size() == 0);
        let requires = |other: &Arc<ComponentType>| {
            other.id != kind.id && other.ops.can_move() && other.brings.contains(&kind.id)
        };
        (is_empty || kind.owner != Owner::Game) && self.types.iter().any(requires)
    }
}

#[derive(Resource, Default)]
pub(crate) struct Catalog {
    declarations: HashMap<ComponentId, Declaration>,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    /// By component id.
    types: Vec<Option<Arc<ComponentType>>>,
    /// By archetype id.
    layouts: Vec<Option<Arc<Layout>>>,
}

impl Catalog {
    /// Changes what is declared about each type in `B`.
    pub fn declare<B: Bundle>(world: &mut World, change: impl Fn(&mut Declaration)) {
        let ids: Vec<_> = B::component_ids(&mut world.components_registrator()).collect();
        let mut catalog = world.get_resource_or_init::<Self>();
        for id in ids {
            change(catalog.declarations.entry(id).or_default());
        }
        catalog.forget_decisions();
    }

    /// Changes the functions that were compiled for `C`.
    pub fn declare_ops<C: Component>(world: &mut World, change: impl Fn(&mut TypedOps)) {
        Self::declare::<C>(world, |declaration| {
            change(declaration.typed.get_or_insert_with(TypedOps::of::<C>))
        });
    }

    pub fn declaration(&self, id: ComponentId) -> Option<&Declaration> {
        self.declarations.get(&id)
    }

    /// The decisions rest on the type registry too, which may have grown since.
    pub fn forget_decisions(&mut self) {
        self.cache = Mutex::default();
    }

    fn cache(world: &World) -> MutexGuard<'_, Cache> {
        world.resource::<Self>().cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn layout(world: &World, archetype: &Archetype) -> Arc<Layout> {
        if let Some(Some(layout)) = Self::cache(world).layouts.get(archetype.id().index()) {
            return Arc::clone(layout);
        }
        let mut types: Vec<_> =
            archetype.iter_components().map(|id| Self::get(world, id)).collect();
        let goes = |kind: &&Arc<ComponentType>| !matches!(kind.treatment, Treatment::Stay);
        let stripped = types.iter().filter(goes).map(|kind| kind.id).collect();
        types.sort_by_key(|kind| (kind.brings_game_hooks, kind.brings_hooks, kind.brings.len()));
        let layout = Arc::new(Layout { types, stripped });
        put_with(
            &mut Self::cache(world).layouts,
            archetype.id().index(),
            Some(Arc::clone(&layout)),
        );
        layout
    }

    pub fn get(world: &World, id: ComponentId) -> Arc<ComponentType> {
        if let Some(Some(kind)) = Self::cache(world).types.get(id.index()) {
            return Arc::clone(kind);
        }
        let kind = Arc::new(describe(world, id));
        put_with(&mut Self::cache(world).types, id.index(), Some(Arc::clone(&kind)));
        kind
    }
}

fn info(world: &World, id: ComponentId) -> &ComponentInfo {
    world.components().get_info(id).expect("a component that is in use is registered")
}

fn describe(world: &World, id: ComponentId) -> ComponentType {
    let info = info(world, id);
    let full_name = info.name();
    let name = TypeName(&full_name);
    let declared = world.resource::<Catalog>().declaration(id).cloned().unwrap_or_default();
    let ops = value_ops(world, id);
    let role = declared.role.unwrap_or_else(|| match name.role() {
        Role::TiedToId => Role::TiedToId,
        _ if declared.typed.is_some() => Role::Authored,
        role => role,
    });
    let is_link =
        matches!(info.relationship_accessor(), Some(RelationshipAccessor::Relationship { .. }));

    let mut brings = vec![id];
    brings.extend(info.required_components().iter_ids());
    let hooked: Vec<_> =
        brings.iter().map(|&id| self::info(world, id)).filter(|info| has_hooks(info)).collect();
    let has_despawn_hook = info.hooks().clone().try_on_despawn(NO_HOOK).is_none();
    let treatment = treatment(world, id, &declared, role, &ops);
    let is_games = name.owner() == Owner::Game && !full_name.starts_with("checkpoint_bevy::");
    ComponentType {
        id,
        name: full_name.shortname().to_string(),
        owner: name.owner(),
        role,
        is_games_own: is_games,
        is_derived_by_game: is_games && !is_link && matches!(treatment, Treatment::Skip),
        treatment,
        column: declared.column,
        is_link,
        link_target: match declared.link {
            Some(LinkEnd::Source { target, .. }) => Some(target),
            _ => None,
        },
        is_clone: matches!(info.clone_behavior(), ComponentCloneBehavior::Custom(_)),
        needs_drop: info.drop().is_some(),
        has_hooks: has_hooks(info),
        has_unreachable_hook: has_despawn_hook
            && ops.typed.is_none()
            && info.relationship_accessor().is_none()
            && name.owner() == Owner::Game,
        is_set_up_when_added: name.is_set_up_when_added(),
        brings_hooks: !hooked.is_empty(),
        brings_game_hooks: hooked.iter().any(|info| TypeName(&info.name()).owner() == Owner::Game),
        brings,
        ops,
    }
}

fn value_ops(world: &World, id: ComponentId) -> ValueOps {
    let info = info(world, id);
    let is_engines = TypeName(&info.name()).owner() != Owner::Game;
    let reflected = || {
        let registry = world.get_resource::<AppTypeRegistry>()?;
        ReflectOps::new(registry.read().get(info.type_id()?)?, registry, is_engines)
    };
    let typed = world.resource::<Catalog>().declaration(id).and_then(|declared| declared.typed);
    ValueOps { typed, reflected: reflected(), mutable: info.mutable() }
}

fn treatment(
    world: &World,
    id: ComponentId,
    declared: &Declaration,
    role: Role,
    ops: &ValueOps,
) -> Treatment {
    let info = info(world, id);
    if info.type_id() == Some(TypeId::of::<Observer>()) {
        return Treatment::Observer;
    }
    if info.type_id() == Some(TypeId::of::<ObservedBy>()) {
        return Treatment::ObservedBy;
    }
    match (declared.link, role, info.relationship_accessor()) {
        (Some(LinkEnd::Source { has_fields: false, .. }), ..) => Treatment::Skip,
        (Some(LinkEnd::Source { has_fields: true, .. }), ..) => Treatment::CopyAsRemoved,
        (Some(LinkEnd::Target(typed)), _, Some(accessor)) => Treatment::Sources(Sources {
            link: accessor.counterpart_id(),
            owns: accessor.linked_spawn(),
            typed: Some(typed),
        }),
        (_, Role::TiedToId, _) => Treatment::Stay,
        _ if declared.column.is_some() => Treatment::CopyAsRemoved,
        (_, Role::Derived, _) => Treatment::Skip,
        (_, Role::ContactList, _) => Treatment::Reset,
        (_, Role::ColliderLink, _) => Treatment::CopyAsLateLink,
        (_, Role::ColliderList, _) => {
            Treatment::Sources(Sources { link: id, owns: true, typed: None })
        }
        (_, _, Some(accessor)) => unregistered_relationship(world, id, accessor, ops),
        _ if declared.typed.is_some() => Treatment::Copy,
        // That is how a plugin says that a component is its handle on this very entity.
        _ if matches!(info.clone_behavior(), ComponentCloneBehavior::Ignore) => Treatment::Skip,
        _ => Treatment::Copy,
    }
}

fn unregistered_relationship(
    world: &World,
    id: ComponentId,
    accessor: &RelationshipAccessor,
    ops: &ValueOps,
) -> Treatment {
    let unknown = |link| Treatment::UnknownLink(info(world, link).name().shortname().to_string());
    match *accessor {
        RelationshipAccessor::Relationship { .. } if ops.can_move() => Treatment::Copy,
        RelationshipAccessor::Relationship { .. } => unknown(id),
        RelationshipAccessor::RelationshipTarget { relationship: link, linked_spawn, .. } => {
            // Bevy makes the list anew as the links return, which would reset any other field.
            if ops.can_move() && value_ops(world, link).can_move() && has_one_field(world, id) {
                Treatment::Sources(Sources { link, owns: linked_spawn, typed: None })
            } else {
                unknown(link)
            }
        }
    }
}

fn has_one_field(world: &World, id: ComponentId) -> bool {
    let registry = world.get_resource::<AppTypeRegistry>().map(|registry| registry.read());
    let type_id = info(world, id).type_id();
    match registry.zip(type_id).and_then(|(registry, type_id)| registry.get_type_info(type_id)) {
        Some(TypeInfo::Struct(fields)) => fields.field_len() == 1,
        Some(TypeInfo::TupleStruct(fields)) => fields.field_len() == 1,
        _ => false,
    }
}

const NO_HOOK: ComponentHook = |_, _| {};

/// Bevy does not show a type's hooks, but it refuses to set one that is already there.
fn has_hooks(info: &ComponentInfo) -> bool {
    let mut hooks = info.hooks().clone();
    hooks.try_on_add(NO_HOOK).is_none()
        || hooks.try_on_insert(NO_HOOK).is_none()
        || hooks.try_on_discard(NO_HOOK).is_none()
        || hooks.try_on_remove(NO_HOOK).is_none()
}
