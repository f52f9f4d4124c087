//! Saves one relationship, such as `ChildOf`, as a link from each source to its target.

use bevy_ecs::component::ComponentId;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::{Relationship, RelationshipSourceCollection};
use checkpoint_core::Checkpoint;

use super::entity_rows::EntityRows;
use super::link_fields::LinkFields;
use super::saved_list::SavedList;
use crate::common::lists::NONE;
use crate::common::save::Moment;
use crate::common::writable::unfiltered;

/// A source's target, and its place among that target's sources.
#[derive(Checkpoint, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[checkpoint(all)]
pub(crate) struct Link {
    /// The target's bits, which are never zero, in halves so that a link takes 12 bytes.
    target: [u32; 2],
    pub index: u32,
}

impl Link {
    #[inline]
    fn new(target: Entity, index: usize) -> Self {
        let bits = target.to_bits();
        Self { target: [bits as u32, (bits >> 32) as u32], index: index as u32 }
    }

    pub fn target(self) -> Option<Entity> {
        Entity::try_from_bits(self.target_bits())
    }

    /// Zero if the two are equal. It takes no branch.
    #[inline(always)]
    fn difference(self, other: Self) -> u64 {
        (self.target_bits() ^ other.target_bits()) | u64::from(self.index ^ other.index)
    }

    #[inline(always)]
    fn target_bits(self) -> u64 {
        u64::from(self.target[0]) | u64::from(self.target[1]) << 32
    }
}

/// A relationship, with its type erased.
pub(crate) trait Relation: Send + Sync {
    /// Whether sources are despawned with their target.
    fn is_linked(&self) -> bool;

    fn links(&self) -> &SavedList<Link>;

    fn links_mut(&mut self) -> &mut SavedList<Link>;

    fn target(&self, source: EntityRef) -> Option<Entity>;

    /// Appends the sources of `target`, in order.
    fn sources(&self, target: EntityRef, out: &mut Vec<Entity>);

    /// Brings the link of every linked row up to date, and appends the entities whose scope this
    /// may change.
    fn scan(&mut self, world: &World, rows: &EntityRows, suspects: &mut Vec<Entity>);

    /// Brings the links of `sources` up to date.
    fn scan_around(&mut self, world: &World, rows: &EntityRows, sources: &[Entity]);

    /// Clears the link of a row whose entity has none.
    fn check_unlinked(&mut self, world: &World, row: usize, entity: Entity);

    /// The `Relationship` component.
    fn component(&self) -> ComponentId;

    /// Whether `source` can be given a link, which it cannot if the link's own fields were lost.
    fn can_link(&self, world: &World, source: Entity) -> bool;

    fn set_target(&self, world: &mut World, source: Entity, target: Option<Entity>);

    /// Gives back the fields that the lists of sources had at `moment`, where Bevy has dropped them.
    fn restore_list_fields(&self, world: &mut World, moment: Moment);

    /// Puts each source of `target` for which `place` has an index there, as nearly as the number
    /// of other sources allows. Those are known to point to `target`. The others keep their order.
    fn reorder(&self, world: &mut World, target: Entity, place: &dyn Fn(Entity) -> Option<u32>);
}

pub(crate) struct Links<R: Relationship> {
    links: SavedList<Link>,
    /// Asking whether an entity has `R`, or its target, is much quicker by id than by type.
    source_id: ComponentId,
    target_id: ComponentId,
    targets: QueryState<(Entity, &'static R::RelationshipTarget)>,
    sources: QueryState<&'static R>,
    fields: LinkFields<R>,
}

impl<R: Relationship> Links<R> {
    pub fn new(world: &mut World) -> Self {
        Self {
            links: SavedList::default(),
            source_id: world.register_component::<R>(),
            target_id: world.register_component::<R::RelationshipTarget>(),
            targets: unfiltered(world),
            sources: unfiltered(world),
            fields: LinkFields::register(world),
        }
    }

    fn target_of(world: &World, source: Entity) -> Option<Entity> {
        world.get::<R>(source).map(R::get)
    }

    /// `replace_children` can leave an entity in the list of a target that it no longer has.
    fn points_to(world: &World, source: Entity, target: Entity) -> bool {
        Self::target_of(world, source) == Some(target)
    }

    /// Appends each target whose sources are not as in `links`, unless neither end has a row.
    #[inline(never)]
    fn find_changed<'w>(
        (row, links): (impl Fn(Entity) -> usize, &[Link]),
        lists: impl Iterator<Item = (Entity, &'w R::RelationshipTarget)>,
        changed: &mut Vec<Entity>,
    ) {
        for (target, sources) in lists {
            let mut differences = 0;
            for (index, source) in sources.iter().enumerate() {
                differences |= match links.get(row(source)) {
                    Some(link) => link.difference(Link::new(target, index)),
                    None => {
                        std::hint::cold_path();
                        u64::from(row(source).min(row(target)) != NONE as usize)
                    }
                };
            }
            if differences != 0 {
                std::hint::cold_path();
                changed.push(target);
            }
        }
    }

    /// Updates the links of the sources of `targets`, and appends those that have a new owner.
    fn scan_targets(
        &mut self,
        (world, rows): (&World, &EntityRows),
        mut targets: Vec<Entity>,
        suspects: &mut Vec<Entity>,
    ) {
        targets.sort_unstable_by_key(|target| target.index_u32());
        targets.dedup();
        for (target, sources) in self.targets.iter_many(world, targets).flatten() {
            for (index, source) in sources.iter().enumerate() {
                let link = Link::new(target, index);
                let moved = match rows.row(source).map(|row| (row, self.links.get(row))) {
                    Some((row, old))
                        if old != link
                            && (old.target == link.target
                                || Self::points_to(world, source, target)) =>
                    {
                        self.links.set(row, link);
                        old.target != link.target
                    }
                    Some(_) => false,
                    None => rows.scope_of(target).is_member(),
                };
                if moved && R::RelationshipTarget::LINKED_SPAWN {
                    suspects.push(source);
                }
            }
        }
    }
}

impl<R: Relationship> Relation for Links<R> {
    fn is_linked(&self) -> bool {
        R::RelationshipTarget::LINKED_SPAWN
    }

    fn links(&self) -> &SavedList<Link> {
        &self.links
    }

    fn links_mut(&mut self) -> &mut SavedList<Link> {
        &mut self.links
    }

    fn target(&self, source: EntityRef) -> Option<Entity> {
        source.contains_id(self.source_id).then(|| source.get::<R>()).flatten().map(R::get)
    }

    fn sources(&self, target: EntityRef, out: &mut Vec<Entity>) {
        if target.contains_id(self.target_id)
            && let Some(sources) = target.get::<R::RelationshipTarget>()
        {
            out.extend(sources.iter());
        }
    }

    fn scan(&mut self, world: &World, rows: &EntityRows, suspects: &mut Vec<Entity>) {
        let known = (rows.row_by_index(), self.links.values());
        let mut changed = Vec::new();
        let targets = self.targets.query(world);
        let sources = self.sources.query(world);
        if targets.iter().len() <= rows.entities.len() {
            match targets.contiguous_iter() {
                Ok(tables) => tables.for_each(|(targets, lists)| {
                    Self::find_changed(known, targets.iter().copied().zip(lists), &mut changed);
                }),
                Err(_) => Self::find_changed(known, targets.iter(), &mut changed),
            }
        } else {
            // Most of them are scenery, so it is quicker to start from the rows.
            let owners = sources.iter_many(&rows.entities).flatten().map(R::get);
            let mut outer: Vec<_> = owners.filter(|&owner| rows.row(owner).is_none()).collect();
            outer.sort_unstable();
            outer.dedup();
            let lists = targets.iter_many(rows.entities.iter().chain(outer)).flatten();
            Self::find_changed(known, lists, &mut changed);
        }
        self.scan_targets((world, rows), changed, suspects);
    }

    fn scan_around(&mut self, world: &World, rows: &EntityRows, sources: &[Entity]) {
        let targets = self.sources.iter_many(world, sources).flatten().map(R::get).collect();
        self.scan_targets((world, rows), targets, &mut Vec::new());
    }

    fn check_unlinked(&mut self, world: &World, row: usize, entity: Entity) {
        if !world.get_entity(entity).is_ok_and(|found| found.contains_id(self.source_id)) {
            self.links.set(row, Link::default());
        }
    }

    fn component(&self) -> ComponentId {
        self.source_id
    }

    fn can_link(&self, world: &World, source: Entity) -> bool {
        self.fields.can_link(world, source)
    }

    fn set_target(&self, world: &mut World, source: Entity, target: Option<Entity>) {
        self.fields.set_target(world, source, target);
    }

    fn restore_list_fields(&self, world: &mut World, moment: Moment) {
        self.fields.restore_lists(world, moment);
    }

    fn reorder(&self, world: &mut World, target: Entity, place: &dyn Fn(Entity) -> Option<u32>) {
        let Some(present) = world.get::<R::RelationshipTarget>(target) else { return };
        if present.iter().enumerate().all(|(index, source)| place(source) == Some(index as u32)) {
            return;
        }

        let mut placed = Vec::new();
        let mut others = Vec::new();
        let mut seen = EntityHashSet::new();
        for source in present.iter() {
            match place(source) {
                Some(index) => placed.push((index as usize, source)),
                None if Self::points_to(world, source, target) && seen.insert(source) => {
                    others.push(source)
                }
                None => {}
            }
        }
        placed.sort();
        placed.dedup();
        let mut order = Vec::with_capacity(present.len());
        let mut others = others.into_iter();
        for (index, source) in placed {
            order.extend(others.by_ref().take(index.saturating_sub(order.len())));
            order.push(source);
        }
        order.extend(others);

        if order.is_empty() {
            // Emptied first, or removing the list would unlink the strays in it from their targets.
            let mut target = world.entity_mut(target);
            if let Some(mut strays) = target.get_mut::<R::RelationshipTarget>() {
                strays.collection_mut_risky().clear();
            }
            target.remove::<R::RelationshipTarget>();
        } else if !present.iter().eq(order.as_slice().iter().copied())
            && let Some(mut sources) = world.get_mut::<R::RelationshipTarget>(target)
        {
            sources.collection_mut_risky().clear();
            sources.collection_mut_risky().extend_from_iter(order);
        }
    }
}
