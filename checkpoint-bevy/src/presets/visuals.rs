//! The components that say how an entity looks, for each feature that is on.

use bevy_ecs::prelude::*;

#[cfg(any(feature = "2d", feature = "3d", feature = "animation"))]
use crate::tracker::register::add_component;

/// Saves the ones that games commonly animate.
#[track_caller]
#[cfg_attr(
    not(any(feature = "2d", feature = "3d", feature = "animation")),
    expect(unused_variables)
)]
pub(crate) fn register(world: &mut World) {
    #[cfg(any(feature = "2d", feature = "3d"))]
    use crate::column::strategy::ByEq;

    #[cfg(any(feature = "2d", feature = "3d"))]
    add_component::<bevy_camera::visibility::Visibility, ByEq>(world);
    #[cfg(feature = "2d")]
    {
        use bevy_sprite_render::{ColorMaterial, MeshMaterial2d};

        add_component::<bevy_sprite::Sprite, ByEq>(world);
        add_component::<bevy_mesh::Mesh2d, ByEq>(world);
        add_component::<MeshMaterial2d<ColorMaterial>, ByEq>(world);
    }
    #[cfg(feature = "3d")]
    {
        use bevy_pbr::{MeshMaterial3d, StandardMaterial};

        add_component::<bevy_mesh::Mesh3d, ByEq>(world);
        add_component::<MeshMaterial3d<StandardMaterial>, ByEq>(world);
    }
    #[cfg(feature = "animation")]
    {
        use crate::column::strategy::ByClone;

        add_component::<bevy_animation::AnimationPlayer, ByClone>(world);
        add_component::<bevy_animation::transition::AnimationTransitions, ByClone>(world);
    }
}

/// Keeps, across a despawn, the markers that Bevy does not reflect as components.
#[cfg(any(feature = "2d", feature = "3d"))]
pub(crate) fn keep_unreflected(world: &mut World) {
    use bevy_camera::visibility::{NoAutoAabb, NoCpuCulling};

    use crate::despawn::catalog::Catalog;
    use crate::despawn::keep::Cloneables;

    NoAutoAabb::keep(world);
    Catalog::declare_ops::<NoCpuCulling>(world, |ops| {
        ops.clone = Some(|_| Some(Box::new(NoCpuCulling)))
    });
    #[cfg(feature = "2d")]
    <(bevy_text::Strikethrough, bevy_text::Underline)>::keep(world);
}
