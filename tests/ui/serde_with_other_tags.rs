use checkpoint_core::Checkpoint;

#[derive(Checkpoint, Clone, serde::Serialize, serde::Deserialize)]
#[checkpoint(serde)]
struct Shop {
    #[checkpoint(reset)]
    customers: u8,
}

fn main() {}
