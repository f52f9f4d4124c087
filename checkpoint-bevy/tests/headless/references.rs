//! What is reflected comes back from a plain `despawn`, and every id that can be found follows.

use std::collections::{BTreeMap, HashMap};

use bevy_ecs::entity::EntityHashSet;

use crate::support::*;

#[test]
fn ids_in_tagged_fields_follow_with_no_attribute() {
    #[derive(Checkpoint, Clone, Debug, PartialEq)]
    enum Order {
        Say(String),
        Follow { leader: Entity },
    }

    #[derive(Resource, Checkpoint, Clone, Debug, PartialEq)]
    #[checkpoint(all)]
    struct Squad {
        name: String,
        orders: Vec<Order>,
        ranks: BTreeMap<Entity, u8>,
        kills: HashMap<Entity, u8>,
        pair: [Option<Entity>; 2],
    }

    let squad = |a: Entity, b: Entity| Squad {
        name: "red".into(),
        orders: vec![Order::Say("go".into()), Order::Follow { leader: a }],
        ranks: [(a, 1), (b, 2)].into(),
        kills: [(a, 3), (b, 4)].into(),
        pair: [None, Some(a)],
    };
    let mut app = game();
    let world = app.checkpoint_resource::<Squad>().world_mut();
    let (mut a, b) = (world.root(Health(1)), world.root(()));
    world.insert_resource(squad(a, b));
    world.save_checkpoint();
    for empties in [false, true, false] {
        world.despawn(a);
        world.spawn_empty();
        if empties {
            world.resource_mut::<Squad>().ranks.clear();
        }
        world.restore();
        a = only::<With<Health>>(world);
        assert_eq!(world.resource::<Squad>(), &squad(a, b));
    }
}

#[test]
fn ids_in_reflected_types_follow_wherever_they_are() {
    #[derive(Component, Reflect, Clone, Debug, PartialEq)]
    #[reflect(Component)]
    struct Memory {
        last: Option<Entity>,
        seen: EntityHashSet,
        paths: bevy_ecs::entity::EntityHashMap<Vec<Entity>>,
    }

    #[derive(Component, Reflect, Debug, PartialEq)]
    #[reflect(Component)]
    #[component(immutable)]
    struct Master(Entity);

    #[derive(Resource, Reflect)]
    #[reflect(Resource)]
    struct Selected(Entity);

    let memory =
        |it: Entity| Memory { last: Some(it), seen: [it].into(), paths: [(it, vec![it])].into() };
    let mut app = game();
    let world = app
        .register_type::<Memory>()
        .register_type::<Master>()
        .register_type::<Selected>()
        .world_mut();
    let king = world.root(Health(1));
    let doomed = world.root((memory(king), Master(king)));
    world.root((memory(king), Master(king)));
    world.spawn((memory(king), Master(king)));
    let bystander = world.spawn(memory(Entity::PLACEHOLDER)).id();
    world.insert_resource(Selected(king));
    world.save_checkpoint();
    world.despawn(king);
    world.despawn(doomed);
    world.clear_trackers();
    world.restore();

    let king = only::<With<Health>>(world);
    let all: Vec<_> = world.query::<(&Memory, &Master)>().iter(world).collect();
    assert_eq!(all, [(&memory(king), &Master(king)); 3]);
    assert_eq!(world.resource::<Selected>().0, king);
    assert!(!world.all::<Changed<Memory>>().contains(&bystander));
}

#[test]
fn ids_follow_through_many_rebuilds_while_their_holder_is_gone() {
    #[derive(Component, Clone)]
    struct Kept(#[entities] Entity);

    #[derive(Component, Clone)]
    struct Unnamed(#[entities] Entity);

    let mut app = game();
    let world = app.checkpoint_keep::<Kept>().world_mut();
    let king = world.root(Health(1));
    let knight = world.root((Kept(king), Unnamed(king)));
    world.save_checkpoint_to("both");
    world.destroy(knight);
    world.save_checkpoint();
    for _ in 0..3 {
        let king = only::<With<Health>>(world);
        world.despawn(king);
        world.restore();
    }
    world.restore_checkpoint_from("both").unwrap();
    let (kept, unnamed) = world.query::<(&Kept, &Unnamed)>().get(world, knight).unwrap();
    assert_eq!([kept.0, unnamed.0], [only::<With<Health>>(world); 2]);
}

#[test]
fn a_field_that_reflection_ignores_is_kept_or_named() {
    #[derive(Component, Reflect, Clone)]
    #[reflect(Component, Clone)]
    struct Whole(u8, #[reflect(ignore)] u8);

    #[derive(Component, Reflect)]
    #[reflect(Component)]
    struct Lossy(u8, #[reflect(ignore)] u8);

    let mut app = game();
    let world = app.register_type::<Whole>().register_type::<Lossy>().world_mut();
    let (whole, lossy) = (world.root(Whole(1, 2)), world.root(Lossy(1, 2)));
    world.save_checkpoint();
    world.despawn(whole);
    world.destroy(lossy);
    world.restore();
    assert!(matches!(world.query::<&Whole>().single(world), Ok(Whole(1, 2))));
    assert!(matches!(world.get(lossy), Some(Lossy(1, 2))));

    world.despawn(lossy);
    assert!(world.restore_checkpoint().unwrap_err().to_string().contains("`Lossy`"));
}

#[test]
fn a_type_that_cannot_be_kept_is_named_once_at_the_despawn() {
    #[derive(Component)]
    struct Gem;

    #[derive(Component)]
    struct Glint;

    warnings("");
    let mut app = game();
    let world = app.world_mut();
    let gems = [(); 2].map(|()| world.root((Gem, Glint)));
    world.save_checkpoint();
    let unsaved = world.root(Gem);
    world.despawn(unsaved);
    assert_eq!(warnings("checkpoint_keep::<Gem>()").len(), 0);
    gems.into_iter().for_each(|gem| _ = world.despawn(gem));
    assert_eq!(warnings("checkpoint_keep::<Gem>()").len(), 1);
    let error = world.restore_checkpoint().unwrap_err().to_string();
    assert!(error.contains("checkpoint_keep::<(Gem, Glint)>()"), "{error}");
}

#[test]
fn a_marker_that_another_component_requires_needs_no_line() {
    #[derive(Component, Default)]
    struct Solid;

    #[derive(Component, Clone)]
    #[require(Solid, CheckpointAware)]
    struct Wall;

    let mut app = game();
    let world = app.checkpoint_keep::<Wall>().world_mut();
    let wall = world.spawn(Wall).id();
    world.save_checkpoint();
    world.despawn(wall);
    world.restore();
    only::<(With<Wall>, With<Solid>)>(world);
}

#[test]
fn an_entity_that_left_its_tree_before_it_was_despawned_is_rebuilt() {
    let mut app = game();
    let world = app.checkpoint_keep::<Sprite>().world_mut();
    let hero = world.root(());
    let hat = world.child(hero, Sprite::default());
    world.save_checkpoint();
    world.entity_mut(hat).remove::<ChildOf>().despawn_children();
    world.despawn(hat);
    world.restore();
    assert_eq!(world.children(hero), [only::<With<Sprite>>(world)]);
}
