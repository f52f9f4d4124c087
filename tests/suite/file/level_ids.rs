//! The field that says which level a file is of.

use checkpoint_core::file::{self, Error, Format};
use checkpoint_core::{Checkpoint, Pool};

use super::keys::keyed;

#[test]
fn a_level_id_decides_which_level_a_file_is_of() {
    #[derive(Checkpoint)]
    #[checkpoint(all)]
    struct Level {
        #[checkpoint(level_id)]
        name: String,
        coins: Pool<u8>,
    }
    let build = |name: &str, keys: &[u8]| Level { name: name.into(), coins: keyed(keys) };
    let bytes = file::to_bytes(&build("cellar", &[1])).unwrap();
    let error = file::from_bytes(&bytes, &mut build("attic", &[1])).unwrap_err();
    assert!(
        error.to_string().ends_with(r#"`Level.name` is "cellar", and the level's is "attic""#),
        "{error}"
    );
    file::from_bytes(&bytes, &mut build("cellar", &[2])).unwrap();
}

#[test]
fn a_level_id_is_compared_as_todays_types_have_it() {
    mod old {
        saved! {
            pub enum Place { Cave, Sky }
            pub struct Meta { #[checkpoint(level_id)] pub place: Place }
            pub struct Level { pub meta: Option<Meta> }
        }
    }
    saved! {
        enum Place { #[checkpoint(alias = "Cave")] Cavern, Sky }
        struct Meta { #[checkpoint(level_id)] place: Place }
        #[checkpoint(version = 1)] struct Level { meta: Option<Meta> }
    }
    let bytes =
        file::to_bytes(&old::Level { meta: Some(old::Meta { place: old::Place::Cave }) }).unwrap();
    let migrating = Format::new().upgrade(1, "Meta", |old| Ok(Meta { place: old.get("place")? }));
    for format in [Format::new().unchanged(1), migrating] {
        let load = |place| format.from_bytes(&bytes, &mut Level { meta: Some(Meta { place }) });
        load(Place::Cavern).unwrap();
        assert!(matches!(load(Place::Sky), Err(Error::OtherLevel { .. })));
    }
}

#[test]
fn keys_decide_for_a_file_from_before_there_was_a_level_id() {
    #[derive(Checkpoint)]
    #[checkpoint(all)]
    struct Before {
        coins: Pool<u8>,
    }
    #[derive(Checkpoint)]
    #[checkpoint(all, alias = "Before")]
    struct Level {
        #[checkpoint(level_id)]
        number: u8,
        coins: Pool<u8>,
    }

    let bytes = file::to_bytes(&Before { coins: keyed(&[1]) }).unwrap();
    let load = |key| file::from_bytes(&bytes, &mut Level { number: key, coins: keyed(&[key]) });
    load(1).unwrap();
    assert!(matches!(load(2), Err(Error::OtherLevel { .. })));
}
