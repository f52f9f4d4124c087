//! What the plugin knows about the components of Bevy and its physics engines.
//!
//! They go by name, so that a game need not compile a crate that it does not use, and so that a
//! physics engine is safe with no feature switched on. The whole-engine tests check the lists.

/// The crates of Bevy that have components, without their `bevy_`.
const BEVY_CRATES: &str = "a11y animation anti_alias app asset audio camera camera_controller \
    core_pipeline dev_tools ecs extract feathers gilrs gizmos gizmos_render gltf image input \
    input_focus light material mesh pbr picking post_process render scene solari sprite \
    sprite_render state text time transform ui ui_render ui_widgets window winit world_serialization";

const AVIAN_DERIVED: &str = "AncestorMarker BodyIslandNode BodySizeMetrics ColliderAabb \
    ColliderAabbMargin ColliderMarker ColliderMassProperties ColliderTransform ColliderTreeProxyKey \
    EnlargedAabb JointComponentId Position RecomputeMassProperties Rotation SleepTimer Sleeping \
    SolverBodyIndex VelocityIntegrationData XpbdVelocityProjection";

const RAPIER_DERIVED: &str = "RapierColliderHandle RapierImpulseJointHandle \
    RapierMultibodyJointHandle RapierRigidBodyHandle RapierSoftBodyHandle \
    KinematicCharacterControllerOutput";

/// A sink plays for as long as it exists. Bevy starts a player that has none.
const BEVY_DERIVED: &str = "AudioSink SpatialAudioSink Cascades CascadesFrusta \
    CascadesVisibleEntities Clusters ContentSize CubemapFrusta \
    CubemapVisibleEntities GlobalTransform Inherited InheritedVisibility PreviousGlobalTransform \
    PreviousTemporalJitter PreviousViewData ScenePatchInstance SpriteMaterialCount \
    TextNodeFlags TransformTreeChanged ViewVisibility VisibleEntities VisibleMeshEntities";

const BEVY_OPTIONAL: &str = "AccessibilityNode EditableTextContentSizeState \
    PlaybackDespawnMarker PlaybackRemoveMarker ResolvedCompositingSpace WorldInstance";

/// Bevy's own systems set these up when they see them as `Added`.
const BEVY_SET_UP_WHEN_ADDED: &str =
    "Camera FixedNode GhostNode NoCpuCulling Node Sprite TextLayout Window";

/// Whose type it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Bevy,
    Avian,
    /// `bevy_transform_interpolation`, which avian brings along.
    Interpolation,
    Rapier,
    /// The game, or a plugin that is not known here.
    Game,
}

/// What becomes of a component when its entity is despawned or destroyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It has to come back.
    Authored,
    /// It comes back if it can, and the engine makes another if it cannot.
    Optional,
    /// It must not come back: the engine works it out, and an old value would mislead it.
    Derived,
    /// It lists contacts, and the engine only ever adds to it and takes from it. It comes back
    /// empty, since the contacts ended with the entity.
    ContactList,
    /// It pairs the id with an entity in the render world, so it stays with a destroyed entity.
    /// Bevy panics if one is paired twice, as a destroy and a restore within one frame would do.
    TiedToId,
    /// avian's hand-written relationship from a collider to its body. avian mostly derives it, and
    /// it can only be inserted once that body is whole.
    ColliderLink,
    /// The other end of that link, which owns the colliders.
    ColliderList,
}

/// A type's path, such as `bevy_state::state::State<game::Level>`.
#[derive(Clone, Copy)]
pub(crate) struct TypeName<'a>(pub &'a str);

impl<'a> TypeName<'a> {
    pub fn owner(self) -> Owner {
        match self.0.split("::").next().unwrap_or_default() {
            "avian2d" | "avian3d" => Owner::Avian,
            "bevy_rapier2d" | "bevy_rapier3d" => Owner::Rapier,
            "bevy_transform_interpolation" => Owner::Interpolation,
            other => match other.strip_prefix("bevy_") {
                Some(name) if is_listed(BEVY_CRATES, name) => Owner::Bevy,
                _ => Owner::Game,
            },
        }
    }

    /// The name alone, with no path and no type arguments.
    pub fn bare(self) -> &'a str {
        let path = self.0.split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or_default()
    }

    pub fn is(self, owner: Owner, bare: &str) -> bool {
        self.bare() == bare && self.owner() == owner
    }

    pub fn role(self) -> Role {
        match (self.owner(), self.bare()) {
            (Owner::Bevy, "SubEntity" | "SyncToSubWorld") => Role::TiedToId,
            (Owner::Bevy, name) if is_listed(BEVY_DERIVED, name) => Role::Derived,
            (Owner::Bevy, "Propagate") if self.0.contains("<bevy_ui::") => Role::Derived,
            (Owner::Bevy, name) if is_listed(BEVY_OPTIONAL, name) => Role::Optional,
            (Owner::Avian, "ColliderOf") => Role::ColliderLink,
            (Owner::Avian, "RigidBodyColliders") => Role::ColliderList,
            (Owner::Avian, name) if is_listed(AVIAN_DERIVED, name) => Role::Derived,
            (Owner::Rapier, name) if is_listed(RAPIER_DERIVED, name) => Role::Derived,
            (Owner::Rapier, "RapierContextEntityLink") => Role::Optional,
            (Owner::Avian | Owner::Rapier, "CollidingEntities") => Role::ContactList,
            _ if self.is_easing_state() => Role::Derived,
            _ => Role::Authored,
        }
    }

    /// Whether it must count as `Added` when its entity comes back. No other component does, or the
    /// game's own `Added<T>` systems would set the entity up a second time.
    pub fn is_set_up_when_added(self) -> bool {
        self.owner() == Owner::Bevy && is_listed(BEVY_SET_UP_WHEN_ADDED, self.bare())
    }

    /// Whether it holds the poses between which a `Transform` is being interpolated.
    pub fn is_easing_state(self) -> bool {
        self.owner() == Owner::Interpolation && self.bare().ends_with("EasingState")
    }
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}
