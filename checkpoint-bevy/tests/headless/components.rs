//! Registered components and resources.

use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use checkpoint_bevy::RestoreError;
use checkpoint_bevy::checkpoint_core::{DynCheckpoint, Dynamic};

use crate::support::*;

#[test]
fn only_tagged_fields_change_even_when_change_detection_is_bypassed() {
    let mut app = game();
    let world = app.insert_resource(Score { points: 1, deaths: 0 }).world_mut();
    let orc = world.root((enemy(1, "green"), at(0.0)));
    world.save_checkpoint();
    *world.get_mut::<Transform>(orc).unwrap().bypass_change_detection() = at(1.0);
    world.save_checkpoint();
    *world.get_mut::<Enemy>(orc).unwrap().bypass_change_detection() = enemy(2, "red");
    *world.get_mut::<Transform>(orc).unwrap().bypass_change_detection() = at(2.0);
    *world.resource_mut::<Score>().bypass_change_detection() = Score { points: 2, deaths: 1 };
    world.restore();
    assert_eq!((world.get(orc), world.x(orc)), (Some(&enemy(1, "red")), 1.0));
    assert_eq!(world.resource::<Score>(), &Score { points: 1, deaths: 1 });
}

#[test]
fn added_components_go_and_removed_ones_return_intact() {
    let mut app = game();
    let world = app.world_mut();
    let orc = world.root((enemy(1, "green"), at(4.0)));
    world.save_checkpoint();
    for skin in ["red", "blue"] {
        *world.get_mut(orc).unwrap() = enemy(2, skin);
        world.entity_mut(orc).insert(Health(1)).remove::<(Enemy, Transform)>();
        world.restore();
        assert_eq!((world.get(orc), world.x(orc)), (Some(&enemy(1, skin)), 4.0));
        assert_eq!(world.get::<Health>(orc), None);
    }
}

#[test]
fn resources_come_and_go_with_their_untagged_fields() {
    let mut app = game();
    let world = app.world_mut();
    world.save_checkpoint_to("without");
    world.insert_resource(Score { points: 1, deaths: 0 });
    world.save_checkpoint();
    *world.resource_mut() = Score { points: 2, deaths: 5 };
    world.remove_resource::<Score>();
    world.restore();
    assert_eq!(world.resource::<Score>(), &Score { points: 1, deaths: 5 });
    world.restore_checkpoint_from("without").unwrap();
    assert!(!world.contains_resource::<Score>());
    world.restore();
    assert_eq!(world.resource::<Score>(), &Score { points: 1, deaths: 5 });
}

#[test]
fn an_untagged_field_without_clone_needs_destroy_component() {
    struct Socket(u8);

    #[derive(Component, Checkpoint)]
    struct Radio {
        #[checkpoint]
        on: bool,
        socket: Socket,
    }

    let mut app = game();
    let world = app.checkpoint_component::<Radio>().world_mut();
    let tower = world.root((Radio { on: true, socket: Socket(7) }, Health(1)));
    world.save_checkpoint();
    world.commands().entity(tower).destroy_component::<Radio>();
    world.flush();
    assert_eq!(world.all::<With<Radio>>(), []);
    world.restore();
    assert!(matches!(world.get(tower), Some(Radio { on: true, socket: Socket(7) })));

    world.entity_mut(tower).insert(Health(2)).remove::<Radio>();
    let error = world.restore_checkpoint().unwrap_err();
    assert!(matches!(error, RestoreError::Removed { .. }));
    assert!(error.to_string().contains("Radio") && error.to_string().contains("destroy_component"));
    assert_eq!(world.get(tower), Some(&Health(2)));
}

#[test]
fn destroy_resource_keeps_the_value_itself() {
    #[derive(Resource, Checkpoint)]
    struct Script {
        #[checkpoint]
        line: u8,
        run: Box<dyn Fn() -> u8 + Send + Sync>,
    }

    let mut app = game();
    app.insert_resource(Script { line: 1, run: Box::new(|| 7) }).checkpoint_resource::<Script>();
    let world = app.world_mut();
    world.save_checkpoint();
    world.resource_mut::<Script>().line = 2;
    world.destroy_resource::<Script>();
    assert!(!world.contains_resource::<Script>());
    world.restore();
    let script = world.resource::<Script>();
    assert_eq!((script.line, (script.run)()), (1, 7));
}

#[test]
fn a_removed_value_is_dropped_with_the_last_checkpoint_that_had_it() {
    #[derive(Component, Checkpoint)]
    struct Cape {
        #[checkpoint(skip)]
        _sprite: Sprite,
    }

    let (mut app, sprite) = (game(), Sprite::default());
    let world = app.checkpoint_component::<Cape>().world_mut();
    let hero = world.root(Cape { _sprite: sprite.clone() });
    world.save_checkpoint();
    world.entity_mut(hero).remove::<Cape>();
    assert!(sprite.in_use());
    world.save_checkpoint();
    assert!(!sprite.in_use());
}

#[test]
fn a_trait_object_of_another_type_refuses_the_whole_restore() {
    trait Behaviour: DynCheckpoint<dyn Any + Send + Sync> + Send + Sync {}
    impl Behaviour for Health {}
    impl Behaviour for Enemy {}

    impl Checkpoint for Box<dyn Behaviour> {
        type Codec = Dynamic<dyn Any + Send + Sync>;
    }

    #[derive(Component, Checkpoint)]
    struct Brain(Box<dyn Behaviour>);

    let mut app = game();
    let world = app.checkpoint_component::<Brain>().world_mut();
    let orc = world.root((Brain(Box::new(Health(1))), at(0.0)));
    world.save_checkpoint();
    world.entity_mut(orc).insert((Brain(Box::new(enemy(1, ""))), at(1.0)));
    assert!(matches!(world.restore_checkpoint(), Err(RestoreError::Refused { .. })));
    assert_eq!(world.x(orc), 1.0);
}

#[test]
fn containers_and_random_numbers_are_as_at_the_save() {
    #[derive(Component, Checkpoint, Clone, Debug, PartialEq)]
    #[checkpoint(all)]
    struct Bag {
        items: Vec<String>,
        counts: BTreeMap<u8, u8>,
        held: Option<u8>,
        #[checkpoint(clone)]
        dice: fastrand::Rng,
    }

    let mut app = game();
    let world = app.checkpoint_component::<Bag>().world_mut();
    let dice = fastrand::Rng::with_seed(1);
    let saved = Bag { items: vec!["key".into()], counts: BTreeMap::new(), held: None, dice };
    let player = world.root(saved.clone());
    world.save_checkpoint();
    world.get_mut::<Bag>(player).unwrap().bypass_change_detection().dice.u8(..);
    world.restore();
    assert_eq!(world.get(player), Some(&saved));

    let mut bag = world.get_mut::<Bag>(player).unwrap();
    bag.items.push("map".into());
    bag.counts.insert(1, 1);
    bag.held = Some(1);
    world.restore();
    assert_eq!(world.get(player), Some(&saved));
}

#[test]
fn reset_fields_and_hooks_run_on_every_restore() {
    #[derive(Component, Checkpoint)]
    #[checkpoint(after_restore = Self::count)]
    struct Path {
        #[checkpoint(reset)]
        cache: u8,
        restores: u8,
    }

    impl Path {
        fn count(&mut self) {
            self.restores += 1;
        }
    }

    let mut app = game();
    let world = app.checkpoint_component::<Path>().world_mut();
    let walker = world.root(Path { cache: 9, restores: 0 });
    world.save_checkpoint();
    world.restore();
    world.restore();
    assert!(matches!(world.get(walker), Some(Path { cache: 0, restores: 2 })));
}

#[test]
fn foreign_sparse_and_immutable_components_are_restored() {
    #[derive(Component, Clone, Copy, Debug, PartialEq)]
    #[component(storage = "SparseSet")]
    struct Stunned(u8);

    #[derive(Component, Clone, Debug, PartialEq)]
    #[component(immutable)]
    struct Team(String);

    #[derive(Resource, Clone, Debug, PartialEq)]
    struct Weather(String);

    let mut app = game();
    app.checkpoint_component_with::<Stunned, ByCopy>()
        .checkpoint_component_with::<Team, ByEq>()
        .insert_resource(Weather("sun".into()))
        .checkpoint_resource_with::<Weather, ByClone>();
    let world = app.world_mut();
    let [a, b] = [(); 2].map(|()| world.root((Stunned(1), Team("red".into()))));
    world.save_checkpoint();
    world.entity_mut(a).insert((Stunned(2), Team("blue".into())));
    world.entity_mut(b).remove::<(Stunned, Team)>();
    world.resource_mut::<Weather>().bypass_change_detection().0 = "rain".into();
    world.restore();
    for entity in [a, b] {
        assert_eq!(world.get(entity), Some(&Stunned(1)));
        assert_eq!(world.get(entity), Some(&Team("red".into())));
    }
    assert_eq!(world.resource::<Weather>().0, "sun");
}

#[test]
fn a_required_component_that_was_absent_stays_absent() {
    #[derive(Component, Checkpoint)]
    #[require(Health(100))]
    struct Boss;

    let mut app = game();
    let world = app.checkpoint_component::<Boss>().world_mut();
    let (ghost, dragon) = (world.root(Boss), world.root((Boss, Health(5))));
    world.entity_mut(ghost).remove::<Health>();
    world.save_checkpoint();
    world.entity_mut(ghost).remove::<Boss>();
    world.entity_mut(dragon).remove_with_requires::<Boss>();
    world.restore();
    assert_eq!(world.all::<With<Boss>>().len(), 2);
    assert_eq!((world.get::<Health>(ghost), world.get(dragon)), (None, Some(&Health(5))));
}

#[test]
#[should_panic(expected = "before the first save")]
fn registering_after_a_save_is_refused() {
    let mut app = game();
    app.world_mut().save_checkpoint();
    app.checkpoint_component_with::<Sprite, ByClone>();
}

#[test]
fn a_restore_that_panicked_can_be_repeated() {
    static FAIL: AtomicBool = AtomicBool::new(true);

    #[derive(Component, Checkpoint)]
    #[checkpoint(after_restore = Self::fail_once)]
    struct Fragile(u8);

    impl Fragile {
        fn fail_once(&mut self) {
            assert!(!FAIL.swap(false, Ordering::Relaxed));
        }
    }

    let mut app = game();
    let world = app.checkpoint_component::<Fragile>().world_mut();
    let [a, b] = [(); 2].map(|()| world.root(Fragile(1)));
    world.save_checkpoint();
    world.entity_mut(a).insert(Fragile(2));
    world.entity_mut(b).insert(Fragile(2)).destroy();
    let later = world.root(());
    assert!(catch_unwind(AssertUnwindSafe(|| world.restore())).is_err());
    world.restore();
    assert!([a, b].iter().all(|&entity| world.get::<Fragile>(entity).unwrap().0 == 1));
    assert!(world.is_live(b) && !world.exists(later));
}

#[test]
fn a_registered_disabled_returns_on_a_revived_entity() {
    let mut app = game();
    let world = app.checkpoint_component_with::<Disabled, ByClone>().world_mut();
    let (asleep, awake) = (world.root(Disabled), world.root(()));
    world.save_checkpoint();
    world.entity_mut(asleep).remove::<Disabled>().destroy();
    world.entity_mut(awake).insert(Disabled).destroy();
    world.restore();
    assert_eq!([asleep, awake].map(|entity| world.is_live(entity)), [false, true]);
}

#[test]
fn a_type_registered_just_after_a_switch_off_is_saved() {
    #[derive(Component, Checkpoint, Debug, PartialEq)]
    struct Ammo(u8);

    let mut app = game();
    let gun = app.world_mut().root(Ammo(1));
    app.world_mut().save_checkpoint();
    for enabled in [false, true] {
        app.world_mut().resource_mut::<Checkpoints>().set_enabled(enabled);
    }
    let world = app.checkpoint_component::<Ammo>().world_mut();
    world.save_checkpoint();
    *world.get_mut(gun).unwrap() = Ammo(0);
    world.restore();
    assert_eq!(world.get(gun), Some(&Ammo(1)));
}

#[test]
fn the_target_of_a_shared_pointer_is_restored() {
    use std::sync::{Arc, Mutex};

    #[derive(Component, Checkpoint, Clone)]
    struct Purse(Arc<Mutex<Vec<Arc<Mutex<u8>>>>>);

    let mut app = game();
    let world = app.checkpoint_component::<Purse>().world_mut();
    let coin = Arc::new(Mutex::new(1));
    let purse = Purse(Arc::new(Mutex::new(vec![coin.clone()])));
    let [a, b] = [(); 2].map(|()| world.root(purse.clone()));
    world.save_checkpoint();
    for victim in [None, Some(a), Some(b)] {
        *coin.lock().unwrap() = 2;
        purse.0.lock().unwrap().clear();
        if let Some(victim) = victim {
            world.entity_mut(victim).destroy();
        }
        world.restore();
        assert_eq!(*coin.lock().unwrap(), 1);
        assert!(Arc::ptr_eq(&world.get::<Purse>(b).unwrap().0.lock().unwrap()[0], &coin));
    }
}
