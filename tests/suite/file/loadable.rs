//! A save that succeeds will load.

use checkpoint_core::file::{self, Error, Format};
use checkpoint_core::{Checkpoint, Pool, Registry};

#[derive(Checkpoint, Default)]
struct Bat {
    #[checkpoint]
    hp: u8,
    _sprite: String,
}

#[test]
fn a_constructor_for_one_pool_does_not_pass_for_another() {
    type Level = (Pool<Bat>, Pool<Bat>);
    let mut level = (Pool::from_iter([Bat::default()]), Pool::new());
    file::mark_built(&mut level).unwrap();
    let format =
        Format::new().constructor(|level: &mut Level| &mut level.0, |_| Ok(Bat::default()));
    assert!(format.capture(&level).unwrap_err().to_string().ends_with("for each"));
    assert!(
        format.constructor(|level| &mut level.1, |_| Ok(Bat::default())).capture(&level).is_ok()
    );
}

fn walls() -> Registry {
    let mut world = Registry::new();
    world.spawn(1u8);
    file::mark_built(&mut world).unwrap();
    world
}

#[test]
fn a_quick_load_does_not_excuse_a_type_from_being_registered() {
    let mut world = walls();
    let quick = file::to_bytes(&world).unwrap();
    world.spawn(2u16);
    file::from_bytes(&quick, &mut world).unwrap();
    file::to_bytes(&world).unwrap();
    world.spawn(2u16);
    assert!(matches!(file::to_bytes(&world), Err(Error::CannotRebuild { .. })));
}

#[test]
fn a_refused_load_does_not_get_later_saves_refused() {
    let mut world = walls();
    let format = Format::new().constructor(|world: &mut Registry| world, |_| Ok(Bat::default()));
    assert!(format.from_bytes(b"junk", &mut world).is_err());
    file::from_bytes(&file::to_bytes(&world).unwrap(), &mut walls()).unwrap();
}
