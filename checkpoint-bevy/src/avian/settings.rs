//! The components with which a game describes its bodies. They are saved like any that it registers.

use std::sync::Arc;

use bevy_ecs::component::{ComponentId, Mutable};
use bevy_ecs::prelude::*;
use checkpoint_core::engine::AsCopy;
use checkpoint_core::{Convert, Via};

use super::avian::prelude::*;
use super::values::{Saver, Use, saver};
use crate::column::strategy::{ByEq, Strategy};
use crate::common::writable::Writable;
use crate::despawn::catalog::Catalog;
use crate::tracker::register::add_component;

/// What is done with each setting.
pub(super) trait Visitor {
    /// One that avian watches by its change ticks.
    fn mutable<T: Writable<Mutability = Mutable>, S: Strategy<T>>(&mut self);

    /// One that avian watches with observers, or only asks whether it is there.
    fn other<T: Writable, S: Strategy<T>>(&mut self);
}

/// A tuple of settings that can be compared with `==`.
pub(super) trait Comparables {
    fn visit(visitor: &mut impl Visitor);
}

impl Comparables for () {
    fn visit(_: &mut impl Visitor) {}
}

macro_rules! comparables {
    ($($setting:ident)*) => {
        impl<$($setting: Writable<Mutability = Mutable> + Clone + PartialEq),*> Comparables for ($($setting,)*) {
            fn visit(visitor: &mut impl Visitor) {
                $(visitor.mutable::<$setting, ByEq>();)*
            }
        }
    };
}

comparables!(A B C);
comparables!(A B C D E F);

/// Saves the settings that have no `==`.
struct ByAvian;

impl Strategy<Collider> for ByAvian {
    type Codec = AsCopy<Collider>;
    const EQ: Option<fn(&Self::Codec, &Collider) -> bool> = Some(|kept, collider| {
        kept.get().is_some_and(|kept| {
            Arc::ptr_eq(&kept.shape().0, &collider.shape().0) && kept.scale() == collider.scale()
        })
    });
}

impl Strategy<LockedAxes> for ByAvian {
    type Codec = AsCopy<LockedAxes>;
    const EQ: Option<fn(&Self::Codec, &LockedAxes) -> bool> =
        Some(|kept, axes| kept.get().is_some_and(|kept| kept.to_bits() == axes.to_bits()));
}

macro_rules! markers {
    ($($marker:ident)*) => {
        $(
            impl Strategy<$marker> for ByAvian {
                type Codec = Via<Self, $marker>;
            }

            impl Convert<$marker> for ByAvian {
                type State = ();
                const PURE: bool = true;

                fn to_state(_: &$marker) {}

                fn from_state((): ()) -> $marker {
                    $marker
                }
            }
        )*

        fn visit_markers(visitor: &mut impl Visitor) {
            $(visitor.other::<$marker, ByAvian>();)*
        }
    };
}

markers! {
    ColliderDisabled CollisionEventsEnabled CustomPositionIntegration CustomVelocityIntegration
    JointCollisionDisabled JointDisabled RigidBodyDisabled Sensor SleepingDisabled
}

fn visit_all(visitor: &mut impl Visitor) {
    visitor.other::<RigidBody, ByEq>();
    visitor.other::<CollisionLayers, ByEq>();
    visitor.other::<ActiveCollisionHooks, ByEq>();
    visitor.mutable::<Collider, ByAvian>();
    visitor.mutable::<LockedAxes, ByAvian>();
    <(Mass, AngularInertia, CenterOfMass, ColliderDensity, Friction, Restitution)>::visit(visitor);
    <(LinearDamping, AngularDamping, MaxLinearSpeed, MaxAngularSpeed, GravityScale, Dominance)>::visit(visitor);
    <(ConstantForce, ConstantLinearAcceleration, ConstantLocalForce)>::visit(visitor);
    <(ConstantTorque, ConstantAngularAcceleration, ConstantLocalLinearAcceleration)>::visit(
        visitor,
    );
    <(CollisionMargin, SweptCcd, SpeculativeCcd)>::visit(visitor);
    <(FixedJoint, DistanceJoint, PrismaticJoint, RevoluteJoint, JointDamping, SleepThreshold)>::visit(visitor);
    super::OwnSettings::visit(visitor);
    visit_markers(visitor);
}

pub(super) fn register(world: &mut World) {
    struct Register<'a>(&'a mut World);

    impl Visitor for Register<'_> {
        fn mutable<T: Writable<Mutability = Mutable>, S: Strategy<T>>(&mut self) {
            self.other::<T, S>();
        }

        fn other<T: Writable, S: Strategy<T>>(&mut self) {
            add_component::<T, S>(self.0);
        }
    }

    visit_all(&mut Register(world));
    // The solver's snapshot has it.
    Catalog::declare::<LinearVelocity>(world, |declared| declared.ignored = true);
}

/// Appends a saver of the change ticks of each setting, and returns the ids of all settings.
pub(super) fn add_savers(world: &mut World, savers: &mut Vec<Box<dyn Saver>>) -> Vec<ComponentId> {
    struct Collect<'a> {
        world: &'a mut World,
        savers: &'a mut Vec<Box<dyn Saver>>,
        ids: Vec<ComponentId>,
    }

    impl Visitor for Collect<'_> {
        fn mutable<T: Writable<Mutability = Mutable>, S: Strategy<T>>(&mut self) {
            self.savers.push(saver::<T, ()>(self.world, Use::Setting));
            self.other::<T, S>();
        }

        fn other<T: Writable, S: Strategy<T>>(&mut self) {
            self.ids.push(self.world.register_component::<T>());
        }
    }

    let mut collect = Collect { world, savers, ids: Vec::new() };
    visit_all(&mut collect);
    collect.ids
}
