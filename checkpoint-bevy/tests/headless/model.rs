//! Random play, checked after every step against a model that copies everything.

use std::collections::{BTreeMap, BTreeSet};

use bevy_ecs::entity::EntityHashSet;
use fastrand::Rng;

use crate::support::*;

/// Says which of the model's things an entity is, whatever its id.
#[derive(Component, Checkpoint, Clone, Copy)]
struct Key(u32);

/// A foreign component, which each run saves in one of the three ways.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(storage = "SparseSet")]
struct Speed(i32);

/// Not saved. Putting it on moves an entity to another archetype of the same table.
#[derive(Component, Clone)]
#[component(storage = "SparseSet")]
struct Selected;

/// Marks scenery, and leaves it in the things' tables.
#[derive(Component)]
#[component(storage = "SparseSet")]
struct Prop;

/// Not saved, and has no trait that could copy it. It is taken off before a plain `despawn`.
#[derive(Component)]
struct Tag(u32);

/// The things that are in the game, as a physics engine would follow them.
#[derive(Resource, Default)]
struct Index(EntityHashSet);

#[derive(Clone, Debug, Default, PartialEq)]
struct Thing {
    parent: Option<u32>,
    children: Vec<u32>,
    x: f32,
    hp: Option<i32>,
    speed: Option<Speed>,
    target: Option<u32>,
}

type Level = BTreeMap<u32, Thing>;

const FRAME_LIMIT: usize = 4;

struct Run {
    app: App,
    rng: Rng,
    /// Whether it keeps one checkpoint and no frames, so that each save overwrites the last.
    simple: bool,
    /// Untracked entities that may share tables with the things.
    scenery: Vec<Entity>,
    level: Level,
    slots: BTreeMap<u32, Level>,
    frames: Vec<Level>,
    /// The index of the frame last recorded or restored.
    position: usize,
    /// The present id of each thing.
    ids: Vec<Entity>,
    /// Things that met a plain `despawn`, and so may change id.
    despawned: BTreeSet<u32>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut app = game();
        match seed % 3 {
            0 => app.checkpoint_component_with::<Speed, ByEq>(),
            1 => app.checkpoint_component_with::<Speed, ByCopy>(),
            _ => app.checkpoint_component_with::<Speed, ByClone>(),
        };
        app.checkpoint_component::<Key>().checkpoint_keep::<Selected>().init_resource::<Index>();
        app.add_observer(|event: On<Add<Key>>, props: Query<&Prop>, mut index: ResMut<Index>| {
            assert!(props.contains(event.entity) || index.0.insert(event.entity), "added twice");
        });
        app.add_observer(
            |event: On<Remove<Key>>, props: Query<&Prop>, mut index: ResMut<Index>| {
                assert!(
                    props.contains(event.entity) || index.0.remove(&event.entity),
                    "removed twice"
                );
            },
        );
        app.world_mut().resource_mut::<Checkpoints>().set_frame_limit(FRAME_LIMIT);
        // Among much untracked scenery, the plugin looks entities up instead of scanning for them.
        let mut scenery = Vec::new();
        for _ in 0..if seed.is_multiple_of(4) { 300 } else { 3 } {
            let prop = || (Prop, Key(u32::MAX), at(0.0));
            scenery.push(app.world_mut().spawn((prop(), children![prop()])).id());
        }
        let (level, slots, frames, position, ids, despawned) = Default::default();
        let (rng, simple) = (Rng::with_seed(seed), seed % 5 < 2);
        let mut run =
            Self { app, rng, simple, scenery, level, slots, frames, position, ids, despawned };
        (0..if seed.is_multiple_of(7) { 150 } else { 0 }).for_each(|_| run.spawn());
        run
    }

    fn pick(&mut self) -> Option<u32> {
        self.rng.choice(self.level.keys().copied())
    }

    fn thing(&mut self, key: u32) -> &mut Thing {
        self.level.get_mut(&key).unwrap()
    }

    fn entity(&mut self, key: u32) -> EntityWorldMut<'_> {
        self.app.world_mut().entity_mut(self.ids[key as usize])
    }

    fn subtree(&self, key: u32) -> Vec<u32> {
        let below = self.level[&key].children.iter().flat_map(|&child| self.subtree(child));
        below.chain([key]).collect()
    }

    fn unlink(&mut self, key: u32) {
        if let Some(parent) = self.thing(key).parent.take() {
            self.thing(parent).children.retain(|&child| child != key);
        }
    }

    fn set_parent(&mut self, key: u32, parent: Option<u32>) {
        self.unlink(key);
        self.thing(key).parent = parent;
        match parent {
            Some(parent) => {
                self.thing(parent).children.push(key);
                let link = ChildOf(self.ids[parent as usize]);
                self.entity(key).insert(link).remove::<CheckpointAware>();
            }
            None => {
                self.entity(key).insert(CheckpointAware).remove::<ChildOf>();
            }
        }
    }

    fn spawn(&mut self) {
        let (key, parent) = (self.ids.len() as u32, self.pick().filter(|_| self.rng.u8(..4) > 0));
        self.ids.push(self.app.world_mut().spawn((Key(key), Tag(key), at(0.0))).id());
        self.level.insert(key, Thing::default());
        self.set_parent(key, parent);
    }

    fn remove(&mut self, key: u32, plainly: bool) {
        let subtree = self.subtree(key);
        self.unlink(key);
        self.level.retain(|key, _| !subtree.contains(key));
        if plainly {
            self.despawned.extend(&subtree);
            subtree.iter().for_each(|&key| _ = self.entity(key).remove::<Tag>());
            self.entity(key).despawn();
        } else {
            self.entity(key).destroy();
        }
        for holder in self.level.keys().copied().collect::<Vec<_>>() {
            if self.thing(holder).target.take_if(|target| subtree.contains(target)).is_some() {
                self.entity(holder).remove::<Target>();
            }
        }
    }

    fn edit(&mut self, key: u32) {
        let (number, other) = (self.rng.i32(0..3), self.pick().unwrap());
        match self.rng.u8(..15) {
            0..=1 => {
                self.thing(key).x = number as f32;
                *self.entity(key).get_mut::<Transform>().unwrap().bypass_change_detection() =
                    at(number as f32);
            }
            2..=3 => {
                self.thing(key).hp = Some(number);
                self.entity(key).insert(enemy(number, &key.to_string()));
            }
            4 => {
                self.thing(key).hp = None;
                self.entity(key).remove::<Enemy>();
            }
            5 => {
                self.thing(key).target = Some(other);
                let target = Target(self.ids[other as usize]);
                self.entity(key).insert(target);
            }
            6..=7 => self.set_parent(key, (!self.subtree(key).contains(&other)).then_some(other)),
            8 if self.thing(key).children.len() > 1 => {
                self.thing(key).children.swap(0, 1);
                self.entity(key).get_mut::<Children>().unwrap().swap(0, 1);
            }
            12..=13 => {
                self.thing(key).speed = Some(Speed(number));
                let mut entity = self.entity(key);
                let mut speed = entity.entry().or_insert(Speed(0));
                *speed.get_mut().bypass_change_detection() = Speed(number);
            }
            14 => {
                self.thing(key).speed = None;
                self.entity(key).remove::<Speed>();
            }
            choice => self.remove(key, choice == 11),
        }
    }

    /// No restore may bring any of this back.
    fn edit_destroyed(&mut self) {
        let world = self.app.world_mut();
        let hidden = world.all::<With<Destroyed>>();
        let Some(mut entity) = self.rng.choice(hidden).map(|it| world.entity_mut(it)) else {
            return;
        };
        match self.rng.u8(..4) {
            0 => entity.insert(Speed(9)),
            1 => entity.remove::<Speed>(),
            2 => entity.insert(at(9.0)),
            _ => entity.remove::<(Enemy, Transform)>(),
        };
    }

    fn select(&mut self, key: u32) {
        let mut entity = self.entity(key);
        if entity.take::<Selected>().is_none() {
            entity.insert(Selected);
        }
    }

    fn step(&mut self) {
        let slot = if self.simple { 0 } else { self.rng.u32(..3) };
        let world = self.app.world_mut();
        match self.rng.u8(..28) {
            0..=1 => {
                world.save_checkpoint_to(slot);
                self.slots.insert(slot, self.level.clone());
            }
            2..=4 => {
                let saved = self.slots.get(&slot);
                assert_eq!(world.restore_checkpoint_from(slot).is_ok(), saved.is_some());
                self.level = saved.unwrap_or(&self.level).clone();
            }
            5 => {
                world.forget_checkpoint(slot);
                self.slots.remove(&slot);
            }
            6..=7 if !self.simple => {
                world.record_frame();
                self.frames.truncate(self.position + 1);
                self.frames.push(self.level.clone());
                self.frames.drain(..self.frames.len().saturating_sub(FRAME_LIMIT));
                self.position = self.frames.len() - 1;
            }
            8 => {
                let steps = slot as usize;
                let (result, index) = match self.rng.u8(..4) {
                    0 => (world.forward(steps), Some(self.position + steps)),
                    1 => (world.seek(steps), Some(steps)),
                    _ => (world.rewind(steps), self.position.checked_sub(steps)),
                };
                let index = index.filter(|&index| index < self.frames.len());
                assert_eq!(result.is_ok(), index.is_some());
                if let Some(index) = index {
                    self.position = index;
                    self.level = self.frames[index].clone();
                }
            }
            9 => self.app.update(),
            10..=14 => self.spawn(),
            15 => self.scenery.pop().into_iter().for_each(|prop| world.entity_mut(prop).despawn()),
            16 => self.edit_destroyed(),
            17 => self.pick().into_iter().for_each(|key| self.select(key)),
            _ => self.pick().into_iter().for_each(|key| self.edit(key)),
        }
    }

    fn check(&mut self) {
        let world = self.app.world_mut();
        let live = world.all::<(With<Key>, Without<Prop>)>();
        let hidden = world.all::<With<Destroyed>>();
        let key = |entity| world.get::<Key>(entity).unwrap().0;
        let mut level = Level::new();
        for &entity in &live {
            let id = &mut self.ids[key(entity) as usize];
            assert!(*id == entity || self.despawned.contains(&key(entity)), "an id changed");
            *id = entity;
            let tag = world.get::<Tag>(entity).map(|tag| tag.0);
            assert!(tag == Some(key(entity)) || self.despawned.contains(&key(entity)), "no tag");
            let enemy = world.get::<Enemy>(entity);
            assert!(enemy.is_none_or(|enemy| enemy.skin == key(entity).to_string()));
            let thing = Thing {
                parent: world.parent(entity).map(key),
                children: world.children(entity).into_iter().map(key).collect(),
                x: world.x(entity),
                hp: enemy.map(|enemy| enemy.hp),
                speed: world.get(entity).copied(),
                target: world.get::<Target>(entity).map(|target| key(target.0)),
            };
            assert_eq!(level.insert(key(entity), thing), None);
        }
        assert_eq!(level, self.level);
        assert_eq!(world.resource::<Index>().0, live.into_iter().collect());
        for entity in hidden {
            let key = self.ids.iter().position(|&id| id == entity).unwrap() as u32;
            let mut saved = self.slots.values().chain(&self.frames);
            assert!(saved.any(|level| level.contains_key(&key)), "{entity} is leaked");
        }
    }
}

#[test]
fn random_play_matches_the_model() {
    let seeds = std::env::var("SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut run = Run::new(seed);
        for _ in 0..200 {
            run.step();
            run.check();
        }
    }
}
