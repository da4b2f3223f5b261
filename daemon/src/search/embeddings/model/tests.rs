//! Checks the graph against the model's reference figures, and the centre against its method.

use std::path::PathBuf;

use xxhash_rust::xxh3::xxh3_64;

use super::*;

fn loaded() -> (Reader, Embedder, Arc<ThreadPool>) {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/test-model");
    let folder = std::env::var_os("CONTEXTMANAGER_TEST_MODEL").map_or_else(default, PathBuf::from);
    let (reader, embedder) = load(&folder).expect("the model, which `tests/run` fetches");
    (reader, embedder, Arc::new(ThreadPool::with_num_threads(1)))
}

/// The ids are those of Hugging Face's `tokenizers`, and the cosines those of the same layers in
/// 32-bit floats under ONNX Runtime.
#[test]
fn tokens_and_cosines_are_those_of_the_reference() {
    let (mut reader, embedder, pool) = loaded();
    let texts: [(&str, &[u32], f32); 4] = [
        (
            "Failed payments are retried five times.",
            &[190355, 297, 81997, 7, 621, 10267, 46572, 43606, 20028, 5],
            1.000,
        ),
        (
            "¿Cuántas veces se reintenta un pago?",
            &[3936, 33177, 1665, 1073, 16374, 40, 19574, 111152, 51, 35745, 32],
            0.818,
        ),
        ("支付失败后重试几次？", &[6, 24553, 84706, 1826, 2830, 27584, 166601, 32], 0.835),
        (
            "Draw  the ＩＣＯＮＳ\nin blue 🙂",
            &[18186, 434, 70, 69010, 85742, 23, 57571, 3143],
            0.506,
        ),
    ];
    let mut first = None;
    for (text, ids, expected) in texts {
        assert_eq!(reader.tokenizer.encode(text, false).unwrap(), ids, "{text}");
        let vector = unit(&embedder.network.run(&pool, reader.read(text, 64).unwrap()).unwrap());
        let cosine: f32 = first.get_or_insert(vector).iter().zip(vector).map(|(a, b)| a * b).sum();
        assert!((cosine - expected).abs() < 0.02, "{text}: {cosine}");
    }
}

/// Each text is 3 to 24 random tokens, of which the more common are the likelier.
#[test]
fn the_centre_is_the_mean_of_random_texts() {
    const TEXTS: usize = 300;
    let (mut reader, embedder, pool) = loaded();
    let mut random = (0_u32..).map(|n| (xxh3_64(&n.to_le_bytes()) >> 40) as f32 / 2_f32.powi(24));
    let mut mean = [0.0; DIMENSIONS];
    for text in 0..TEXTS {
        let ids = random.by_ref().take(3 + text % 22).map(|it| 4 + (it * it * 60_000.0) as u32);
        let tokens = reader.vectors(ids.collect()).unwrap();
        let vector = unit(&embedder.network.run(&pool, tokens).unwrap());
        mean.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value / TEXTS as f32);
    }
    let distance: f32 = mean.iter().zip(&embedder.centre).map(|(a, b)| (a - b).powi(2)).sum();
    assert!(embedder.centre.len() == DIMENSIONS && distance.sqrt() < 0.02, "it is {mean:.4?}");
}
