//! Doing the same things to the level and the model, and comparing them.

use std::collections::{BTreeMap, BTreeSet};

use checkpoint_core::{AnyId, Event, Events, Place, Pool, TreeError, Watch};
use fastrand::Rng;

use super::level::{Level, Sly, Subject, numbers, with_kind};
use super::plain::{Collection, Model, Object};
use crate::support::Sprites;

const WORLD: usize = 2;

pub struct Game {
    pub rng: Rng,
    pub sprites: Sprites,
    pub level: Level,
    pub model: Model,
    /// The latest value and position of each of the registry's objects, alive or not, by sprite.
    latest: BTreeMap<u32, (u8, f32)>,
    events: Option<Events<AnyId>>,
    /// The registry's live objects, going by its events alone.
    index: BTreeSet<AnyId>,
    watches: Vec<(Watch<AnyId>, u32)>,
}

impl Game {
    pub fn new(seed: u64, objects: usize) -> Self {
        let mut level = Level::default();
        let mut game = Self {
            rng: Rng::with_seed(seed),
            sprites: Sprites::default(),
            events: seed.is_multiple_of(2).then(|| level.world.subscribe()),
            level,
            model: Model::default(),
            latest: BTreeMap::new(),
            index: BTreeSet::new(),
            watches: Vec::new(),
        };
        for _ in 0..objects {
            let Self { rng, sprites, level, model, .. } = &mut game;
            spawn(&mut level.plain, &mut model.collections[0], sprites, rng);
            spawn(&mut level.varied, &mut model.collections[1], sprites, rng);
            game.spawn_in_world();
        }
        game.verify(seed);
        game
    }

    /// Makes one random change, and returns the sprites of the objects that it destroyed.
    pub fn play(&mut self) -> Vec<u32> {
        let Self { rng, sprites, level, model, .. } = self;
        level.score = rng.u32(..);
        model.score = level.score;
        match rng.u8(..4) {
            0 => play_pool(&mut level.plain, &mut model.collections[0], sprites, rng),
            1 => play_pool(&mut level.varied, &mut model.collections[1], sprites, rng),
            _ => self.play_world(),
        }
    }

    fn spawn_in_world(&mut self) {
        let (world, model) = (&mut self.level.world, &mut self.model.collections[WORLD]);
        let parent = self.rng.choice(model.live_slots()).filter(|_| self.rng.bool());
        let (kind, value, sprite) = (self.rng.u8(..3), self.rng.u8(..16), self.sprites.load());
        let number = sprite.number;
        let id: AnyId = with_kind!(kind, T => match parent {
            Some(parent) => world.spawn_child(model.at(parent).id, T::new(value, sprite)).into(),
            None => world.spawn(T::new(value, sprite)).into(),
        });
        let (slot, generation) = model.spawn(id, kind, value, number, parent);
        assert_eq!(numbers(id), (slot + 1, generation));
        self.watches.push((world.watch(id).unwrap(), number));
    }

    fn play_world(&mut self) -> Vec<u32> {
        let (rng, world, model) =
            (&mut self.rng, &mut self.level.world, &mut self.model.collections[WORLD]);
        let Some(slot) = rng.choice(model.live_slots()).filter(|_| rng.u8(..4) > 0) else {
            self.spawn_in_world();
            return vec![];
        };
        let (&Object { id, kind, .. }, value) = (model.at(slot), rng.u8(..16));
        match rng.u8(..40) {
            0..6 => {
                assert!(world.destroy(id) && !world.destroy(id));
                return model.destroy(slot);
            }
            6..14 => {
                with_kind!(kind, T => world.get_mut(world.downcast::<T>(id).unwrap()).unwrap().set(value));
                model.at_mut(slot).value = value;
            }
            14..20 => {
                world.transform_mut(id).unwrap().position[0] = value.into();
                model.at_mut(slot).x = value.into();
            }
            20..24 => {
                if let Some(sly) = world.downcast::<Sly>(id) {
                    world[sly].high.set(value / 4);
                    model.at_mut(slot).value = world[sly].read().0;
                }
            }
            24..27 => {
                model.at_mut(slot).tracked = rng.bool();
                assert!(world.set_tracked(id, model.at(slot).tracked));
            }
            27..30 => {
                let mut doomed = Vec::new();
                with_kind!(kind, T => world.for_each::<T>(|each, mut object, world| {
                    let at = numbers(each).0 - 1;
                    if rng.bool() {
                        object.set(value);
                        model.at_mut(at).value = value;
                    }
                    if each == id {
                        let victim = model.at(at).parent.filter(|_| rng.bool()).unwrap_or(at);
                        world.destroy(model.at(victim).id);
                        self.latest.extend(model.objects().map(|object| (object.sprite, (object.value, object.x))));
                        doomed = model.destroy(victim);
                    }
                }));
                return doomed;
            }
            30 if rng.u8(..8) == 0 => {
                world.clear();
                return model
                    .roots
                    .clone()
                    .into_iter()
                    .flat_map(|root| model.destroy(root))
                    .collect();
            }
            _ => {
                let parent = rng.choice(model.live_slots()).filter(|_| rng.u8(..4) > 0);
                let place =
                    parent.map_or(Place::root(), |parent| Place::under(model.at(parent).id));
                let siblings =
                    model.siblings(parent).iter().filter(|&&other| other != slot).count();
                let index = rng.usize(..siblings + 2);
                let result =
                    world.place(id, if index == siblings { place } else { place.at(index) });
                if parent.is_some_and(|parent| model.walk(&[slot]).contains(&parent)) {
                    assert!(matches!(result, Err(TreeError::Cycle { .. })));
                } else if index > siblings {
                    assert_eq!(result, Err(TreeError::Index { index, siblings }));
                } else {
                    result.unwrap();
                    model.siblings(model.at(slot).parent).retain(|&other| other != slot);
                    model.siblings(parent).insert(index, slot);
                    model.at_mut(slot).parent = parent;
                }
            }
        }
        vec![]
    }

    /// Restores the level through `restore`, and the model to `saved`.
    pub fn rewind(&mut self, saved: &Model, restore: impl FnOnce(&mut Level)) {
        restore(&mut self.level);
        let before = std::mem::replace(&mut self.model, saved.clone());
        let (before, after) = (&before.collections[WORLD], &mut self.model.collections[WORLD]);
        for slot in after.live_slots() {
            if !after.is_tracked(slot) {
                let object = after.at_mut(slot);
                (object.value, object.x) = self.latest[&object.sprite];
            }
        }
        let Some(events) = &self.events else { return };
        let mut changed = Vec::new();
        for event in events.drain() {
            match event {
                Event::Removed(id) => assert!(self.index.remove(&id)),
                Event::Revived(id) => assert!(self.index.insert(id)),
                Event::Changed(id) => changed.push(id),
                _ => panic!("a restore sent {event:?}"),
            }
        }
        for new in after.objects() {
            let old = before.objects().find(|old| old.sprite == new.sprite);
            let differs = old.is_some_and(|old| {
                (old.value, old.x, old.parent) != (new.value, new.x, new.parent)
            });
            let reports = changed.iter().filter(|&&id| id == new.id).count();
            // Kept values count as changed whenever they were written to.
            let incomparable = new.kind != 0 && old.is_some();
            assert!(
                reports == usize::from(differs) || (incomparable && reports == 1),
                "{old:?} to {new:?}"
            );
        }
    }

    pub fn verify(&mut self, seed: u64) {
        let (level, [plain, varied, model]) = (&self.level, &self.model.collections);
        assert_eq!(level.score, self.model.score, "seed {seed}");
        verify_pool(&level.plain, plain, seed);
        verify_pool(&level.varied, varied, seed);

        let (world, id) = (&level.world, |&slot: &usize| model.at(slot).id);
        assert!(world.walk().eq(model.walk(&model.roots).iter().map(id)), "seed {seed}");
        assert_eq!(world.len(), model.objects().count(), "seed {seed}");
        for slot in model.live_slots() {
            let object = model.at(slot);
            assert_eq!(world.parent(object.id), object.parent.as_ref().map(id), "seed {seed}");
            assert!(world.children(object.id).eq(object.children.iter().map(id)), "seed {seed}");
            assert_eq!(world.transform(object.id).unwrap().position[0], object.x, "seed {seed}");
            assert_eq!(world.is_tracked(object.id), model.is_tracked(slot), "seed {seed}");
            self.latest.insert(object.sprite, (object.value, object.x));
        }
        for kind in 0..3 {
            let mut objects: Vec<_> =
                model.objects().filter(|object| object.kind == kind).collect();
            objects.sort_by_key(|object| object.row);
            let expected: Vec<_> =
                objects.iter().map(|object| (object.id, (object.value, object.sprite))).collect();
            let found: Vec<_> = with_kind!(kind, T => world.iter::<T>().map(|(id, object)| (id.into(), object.read())).collect());
            assert_eq!(found, expected, "seed {seed}");
        }
        let by_sprite: BTreeMap<_, _> =
            model.objects().map(|object| (object.sprite, object.id)).collect();
        for (watch, sprite) in &self.watches {
            assert_eq!(world.resolve(*watch), by_sprite.get(sprite).copied(), "seed {seed}");
        }
        if let Some(events) = &self.events {
            for event in events.drain() {
                match event {
                    Event::Spawned(id) => assert!(self.index.insert(id)),
                    Event::Destroyed(id) => assert!(self.index.remove(&id)),
                    _ => panic!("seed {seed}: {event:?} with no restore"),
                }
            }
            assert_eq!(self.index, by_sprite.into_values().collect(), "seed {seed}");
        }
    }
}

fn spawn<T: Subject>(pool: &mut Pool<T>, model: &mut Collection, sprites: &Sprites, rng: &mut Rng) {
    let (value, sprite) = (rng.u8(..16), sprites.load());
    let number = sprite.number;
    let id = pool.spawn(T::new(value, sprite));
    assert_eq!(numbers(id), model.spawn(id.into(), 0, value, number, None));
}

fn play_pool<T: Subject>(
    pool: &mut Pool<T>,
    model: &mut Collection,
    sprites: &Sprites,
    rng: &mut Rng,
) -> Vec<u32> {
    let Some(id) = rng.choice(pool.ids()).filter(|_| rng.u8(..4) > 0) else {
        (0..rng.u8(1..4)).for_each(|_| spawn(pool, model, sprites, rng));
        return vec![];
    };
    let (slot, value) = (numbers(id).0, rng.u8(..16));
    match rng.u8(..12) {
        0..3 => {
            assert!(pool.destroy(id) && !pool.destroy(id) && pool.get(id).is_none());
            return model.destroy(slot);
        }
        3 => {
            let every = rng.usize(1..20);
            for (id, mut object) in pool.iter_mut().step_by(every) {
                object.set(value);
                model.at_mut(numbers(id).0).value = value;
            }
        }
        4 => {
            let doomed = |sprite: u32| sprite % 31 == u32::from(value);
            pool.retain_mut(|object| !doomed(object.read().1));
            let slots =
                model.live_slots().into_iter().filter(|&slot| doomed(model.at(slot).sprite));
            return slots
                .collect::<Vec<_>>()
                .into_iter()
                .flat_map(|slot| model.destroy(slot))
                .collect();
        }
        _ => {
            pool[id].set(value);
            model.at_mut(slot).value = value;
        }
    }
    vec![]
}

fn verify_pool<T: Subject>(pool: &Pool<T>, model: &Collection, seed: u64) {
    let found: Vec<_> = pool.iter().map(|(id, object)| (id.into(), object.read())).collect();
    let expected: Vec<_> =
        model.objects().map(|object| (object.id, (object.value, object.sprite))).collect();
    assert_eq!(found, expected, "seed {seed}");
    assert_eq!(pool.len(), expected.len(), "seed {seed}");
}
