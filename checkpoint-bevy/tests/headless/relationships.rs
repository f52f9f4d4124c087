//! Relationships other than `ChildOf`, registered or not.

use checkpoint_bevy::RestoreError;

use crate::support::*;

#[derive(Component)]
#[relationship(relationship_target = Inventory)]
struct ItemOf(Entity);

#[derive(Component)]
#[relationship_target(relationship = ItemOf, linked_spawn)]
struct Inventory(Vec<Entity>);

#[derive(Component)]
#[relationship(relationship_target = Fans)]
struct Likes(Entity);

#[derive(Component)]
#[relationship_target(relationship = Likes)]
struct Fans(Vec<Entity>);

#[test]
fn a_linked_relationship_works_like_children() {
    let mut app = game();
    let world = app.checkpoint_relationship::<ItemOf>().world_mut();
    let player = world.root(());
    let items = [1, 2, 3].map(|health| world.spawn((ItemOf(player), Health(health))).id());
    world.save_checkpoint();
    world.destroy(items[0]);
    world.entity_mut(items[1]).insert(Health(0));
    let loot = world.spawn(ItemOf(player)).id();
    world.destroy(player);
    assert_eq!(world.all::<With<ItemOf>>(), []);
    world.restore();
    assert_eq!(world.get::<Inventory>(player).unwrap().0, items);
    assert_eq!(world.get(items[1]), Some(&Health(2)));
    assert!(world.is_live(items[2]) && !world.exists(loot));
}

#[test]
fn an_unlinked_relationship_is_restored_and_not_followed() {
    let mut app = game();
    let world = app.checkpoint_relationship::<Likes>().world_mut();
    let (star, rival) = (world.root(()), world.root(()));
    let fan = world.root(Likes(star));
    let stranger = world.spawn(Likes(rival)).id();
    world.save_checkpoint();
    world.entity_mut(fan).insert(Likes(rival));
    world.entity_mut(stranger).insert(Likes(star));
    world.destroy(rival);
    assert!(world.is_live(fan));
    world.restore();
    assert_eq!(world.get::<Fans>(star).unwrap().0, [fan, stranger]);
}

#[test]
fn a_link_is_cut_at_the_kill_and_comes_back() {
    for kill in KILLS {
        let mut app = game();
        let world = app.checkpoint_relationship::<Likes>().world_mut();
        let star = world.root(Health(1));
        let (stranger, fan) = (world.spawn(Likes(star)).id(), world.root(Likes(star)));
        world.save_checkpoint();
        kill(world, star);
        assert_eq!(world.all::<With<Likes>>(), []);
        world.restore();
        let star = only::<With<Health>>(world);
        assert_eq!(world.get::<Fans>(star).unwrap().0, [stranger, fan]);
    }
}

#[derive(Component, Reflect)]
#[reflect(Component)]
#[relationship(relationship_target = HuntedBy)]
struct Hunts {
    #[relationship]
    prey: Entity,
    hunger: u8,
}

#[derive(Component, Reflect)]
#[reflect(Component)]
#[relationship_target(relationship = Hunts)]
struct HuntedBy(Vec<Entity>);

#[test]
fn a_reflected_relationship_needs_no_registration() {
    let victims: [&[usize]; 4] = [&[0], &[1], &[0, 1], &[1, 0]];
    for (kill, victims) in KILLS.into_iter().flat_map(|kill| victims.map(|it| (kill, it))) {
        let mut app = game();
        let world = app.register_type::<Hunts>().register_type::<HuntedBy>().world_mut();
        let deer = world.root(Health(1));
        let wolf = world.root(Hunts { prey: deer, hunger: 7 });
        world.save_checkpoint();
        victims.iter().for_each(|&victim| kill(world, [deer, wolf][victim]));
        assert_eq!(world.all::<Or<(With<Hunts>, With<HuntedBy>)>>(), []);
        world.restore();
        let (deer, wolf) = (only::<With<Health>>(world), only::<With<Hunts>>(world));
        assert_eq!(world.get::<HuntedBy>(deer).unwrap().0, [wolf]);
        assert_eq!(world.get::<Hunts>(wolf).unwrap().hunger, 7);
    }
}

#[test]
fn an_unknown_relationship_acts_as_at_a_despawn_and_is_named() {
    #[derive(Component)]
    #[relationship(relationship_target = Cargo)]
    struct Aboard(Entity);

    #[derive(Component)]
    #[relationship_target(relationship = Aboard, linked_spawn)]
    struct Cargo(Vec<Entity>);

    let fix = "checkpoint_relationship::<Aboard>()";
    assert!(warnings(fix).is_empty());
    let mut app = game();
    let world = app.world_mut();
    let ships = [world.root(()), world.root(Health(1))];
    world.spawn_batch(ships.map(Aboard));
    world.save_checkpoint();
    ships.into_iter().for_each(|ship| world.destroy(ship));
    assert_eq!((world.all::<With<Aboard>>().len(), warnings(fix).len()), (0, 1));
    let error = world.restore_checkpoint().unwrap_err();
    assert!(matches!(error, RestoreError::Unlinked { .. }) && error.to_string().contains(fix));
}

/// Neither end can be copied.
#[derive(Component)]
#[relationship(relationship_target = Belt)]
struct OnBelt {
    #[relationship]
    wearer: Entity,
    pocket: u8,
}

#[derive(Component)]
#[relationship_target(relationship = OnBelt)]
struct Belt {
    #[relationship]
    items: Vec<Entity>,
    pockets: u8,
}

fn belted() -> (App, Entity, Entity) {
    let mut app = game();
    let world = app.checkpoint_relationship::<OnBelt>().world_mut();
    let hero = world.root((Health(1), Belt { items: Vec::new(), pockets: 4 }));
    let knife = world.root(OnBelt { wearer: hero, pocket: 3 });
    world.save_checkpoint();
    (app, hero, knife)
}

#[test]
fn both_ends_of_a_relationship_keep_their_own_fields() {
    let ways: [fn(&mut World, Entity, Entity); 5] = [
        |world, hero, _| world.destroy(hero),
        |world, hero, _| _ = world.despawn(hero),
        |world, _, knife| world.destroy(knife),
        |world, _, knife| _ = world.entity_mut(knife).destroy_component::<OnBelt>(),
        |world, hero, knife| [knife, hero].into_iter().for_each(|it| world.destroy(it)),
    ];
    for way in ways {
        let (mut app, _, knife) = belted();
        let world = app.world_mut();
        for _ in 0..3 {
            let hero = only::<With<Health>>(world);
            way(world, hero, knife);
            world.restore();
            let hero = only::<With<Health>>(world);
            let (belt, link) =
                (world.get::<Belt>(hero).unwrap(), world.get::<OnBelt>(knife).unwrap());
            assert_eq!((belt.pockets, &belt.items[..]), (4, &[knife][..]));
            assert_eq!((link.wearer, link.pocket), (hero, 3));
        }
    }
}

#[test]
fn an_empty_list_keeps_its_fields_when_a_later_source_goes() {
    let mut app = game();
    let world = app.checkpoint_relationship::<OnBelt>().world_mut();
    let hero = world.root(Belt { items: Vec::new(), pockets: 4 });
    world.save_checkpoint();
    world.root(OnBelt { wearer: hero, pocket: 1 });
    world.restore();
    assert!(world.get::<Belt>(hero).is_some_and(|belt| belt.pockets == 4 && belt.items.is_empty()));
}

#[test]
fn a_links_fields_are_never_reset_in_silence() {
    let ways: [fn(&mut World, Entity); 2] = [
        |world, knife| _ = world.despawn(knife),
        |world, knife| _ = world.entity_mut(knife).remove::<OnBelt>(),
    ];
    for way in ways {
        let (mut app, _, knife) = belted();
        way(app.world_mut(), knife);
        let error = app.world_mut().restore_checkpoint().unwrap_err().to_string();
        assert!(error.contains("checkpoint_keep::<OnBelt>()"), "{error}");
    }
}

#[test]
fn a_link_that_was_pointed_elsewhere_gets_its_old_fields_back() {
    let mut app = game();
    let world = app.register_type::<Hunts>().checkpoint_relationship::<Hunts>().world_mut();
    let (deer, hare) = (world.root(()), world.root(()));
    let wolf = world.root(Hunts { prey: deer, hunger: 7 });
    world.save_checkpoint();
    world.entity_mut(wolf).insert(Hunts { prey: hare, hunger: 1 });
    world.restore();
    assert!(matches!(world.get(wolf), Some(&Hunts { prey, hunger: 7 }) if prey == deer));
}

#[test]
fn a_link_that_is_registered_as_a_component_too_is_rewound() {
    #[derive(Component, Checkpoint)]
    #[checkpoint(all)]
    #[relationship(relationship_target = Lenders)]
    struct Owes {
        #[relationship]
        to: Entity,
        gold: u32,
    }

    #[derive(Component)]
    #[relationship_target(relationship = Owes)]
    struct Lenders(Vec<Entity>);

    for kill in KILLS {
        let mut app = game();
        let world =
            app.checkpoint_relationship::<Owes>().checkpoint_component::<Owes>().world_mut();
        let bank = world.root(Health(1));
        let debtors = [1, 2].map(|gold| world.root(Owes { to: bank, gold }));
        world.save_checkpoint();
        for kills_bank in [false, true] {
            let bank = only::<With<Health>>(world);
            world.entity_mut(debtors[0]).insert(Owes { to: bank, gold: 9 });
            if kills_bank {
                kill(world, bank);
            }
            world.restore();
            let bank = only::<With<Health>>(world);
            assert_eq!(debtors.map(|it| world.get::<Owes>(it).unwrap().gold), [1, 2]);
            assert_eq!(world.get::<Lenders>(bank).unwrap().0, debtors);
        }
    }
}
