//! The rows that trees are grown on: all the recent ones, and an even sample of the rest.

use crate::state::require;
use crate::{Result, Shape, StateReader, StateWriter};
use onlearn_math::Rng;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// So that a byte can stand for any value of an attribute within a chunk.
pub const CHUNK_ROWS: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Example {
    pub attributes: Vec<f32>,
    pub target: f64,
    pub weight: f32,
}

/// One attribute of a chunk's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Coded {
    /// The distinct values, ascending, with NaN last.
    pub values: Vec<f32>,
    pub codes: Vec<u8>,
}

impl Coded {
    fn new(cells: impl Iterator<Item = f32>) -> Self {
        // A key holds bits that sort as the value does, and then the row.
        let ordered = |cell: f32| {
            if cell.is_nan() { u32::MAX } else { cell.to_bits() ^ ((cell.to_bits() as i32 >> 31) as u32 | 1 << 31) }
        };
        let cells: Vec<f32> = cells.collect();
        let mut keys: Vec<u64> = (0..).zip(&cells).map(|(row, &cell)| u64::from(ordered(cell)) << 8 | row).collect();
        keys.sort_unstable();
        let mut coded = Self { values: Vec::new(), codes: vec![0; cells.len()] };
        for same in keys.chunk_by(|a, b| a >> 8 == b >> 8) {
            same.iter().for_each(|&key| coded.codes[usize::from(key as u8)] = coded.values.len() as u8);
            coded.values.push(cells[usize::from(same[0] as u8)]);
        }
        coded
    }

    pub fn get(&self, row: usize) -> f32 {
        self.values[usize::from(self.codes[row])]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chunk {
    /// Attributes that came after its rows are left out.
    pub attributes: Vec<Coded>,
    pub targets: Vec<f64>,
    pub weights: Vec<f32>,
    /// The rows of the stream that it stands for.
    span: u64,
}

impl Chunk {
    /// `blanks` has each attribute's value in a row from before it came.
    fn new(examples: &[Example], blanks: &[f32]) -> Self {
        let coded = |(at, &blank): (usize, &f32)| {
            Coded::new(examples.iter().map(|example| example.attributes.get(at).copied().unwrap_or(blank)))
        };
        Self {
            attributes: blanks.iter().enumerate().map(coded).collect(),
            targets: examples.iter().map(|example| example.target).collect(),
            weights: examples.iter().map(|example| example.weight).collect(),
            span: examples.len() as u64,
        }
    }

    pub fn len(&self) -> usize {
        self.targets.len()
    }

    fn example(&self, row: usize) -> Example {
        let attributes = self.attributes.iter().map(|coded| coded.get(row)).collect();
        Example { attributes, target: self.targets[row], weight: self.weights[row] }
    }

    fn memory(&self) -> usize {
        12 * self.len()
            + self.attributes.iter().map(|coded| 48 + coded.codes.len() + 4 * coded.values.len()).sum::<usize>()
    }

    pub fn is_valid(&self, shape: &Shape) -> bool {
        let is_coded = |coded: &Coded| {
            coded.codes.len() == self.len()
                && coded.values.len() <= CHUNK_ROWS
                && coded.codes.iter().all(|&code| usize::from(code) < coded.values.len())
        };
        (1..=CHUNK_ROWS).contains(&self.len())
            && self.weights.len() == self.len()
            && self.span < 1 << 60
            && self.attributes.iter().all(is_coded)
            && self.targets.iter().zip(&self.weights).all(|(&target, &weight)| is_label(shape, target, weight))
    }
}

fn is_label(shape: &Shape, target: f64, weight: f32) -> bool {
    let row = crate::Row { indices: &[], values: &[], target, weight: weight.into() };
    crate::limits::is_usable(target) && shape.can_learn(row) && weight < 1e9
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Store {
    /// Oldest first, each of [`CHUNK_ROWS`] rows.
    #[serde(skip)]
    pub chunks: Vec<Arc<Chunk>>,
    open: Vec<Example>,
}

impl Store {
    pub fn len(&self) -> usize {
        CHUNK_ROWS * self.chunks.len() + self.open.len()
    }

    pub fn push(&mut self, example: Example, blanks: &[f32], most_rows: usize, seed: u64) {
        self.open.push(example);
        if self.open.len() >= CHUNK_ROWS {
            self.chunks.push(Arc::new(Chunk::new(&std::mem::take(&mut self.open), blanks)));
            while self.len() > most_rows && self.chunks.len() > 2 {
                self.thin(blanks, seed);
            }
        }
    }

    /// Puts a random half of their rows in place of the two neighbours in the older half that stand for the fewest.
    fn thin(&mut self, blanks: &[f32], seed: u64) {
        let span = |at: usize| self.chunks[at].span.saturating_add(self.chunks[at + 1].span);
        let at = (0..self.chunks.len() / 2).min_by_key(|&at| span(at)).unwrap_or(0);
        let (span, mut rng) = (span(at), Rng::new(seed, span(at) ^ (at as u64) << 40));
        let kept = |pair: usize| {
            let row = 2 * pair + rng.below(2);
            self.chunks[at + row / CHUNK_ROWS].example(row % CHUNK_ROWS)
        };
        let examples: Vec<Example> = (0..CHUNK_ROWS).map(kept).collect();
        self.chunks.splice(at..at + 2, [Arc::new(Chunk { span, ..Chunk::new(&examples, blanks) })]);
    }

    /// The latest rows, of which there are about `most_rows`.
    pub fn latest(&self, most_rows: usize, blanks: &[f32]) -> Vec<Arc<Chunk>> {
        let closed = &self.chunks[self.chunks.len().saturating_sub(most_rows / CHUNK_ROWS)..];
        let open = (!self.open.is_empty()).then(|| Arc::new(Chunk::new(&self.open, blanks)));
        closed.iter().cloned().chain(open).collect()
    }

    pub fn examples(&self) -> impl Iterator<Item = Example> {
        let closed = self.chunks.iter().flat_map(|chunk| (0..chunk.len()).map(|row| chunk.example(row)));
        closed.chain(self.open.iter().cloned())
    }

    pub fn memory(&self) -> usize {
        let open = self.open.iter().map(|example| 40 + 4 * example.attributes.len());
        self.chunks.iter().map(|chunk| chunk.memory()).chain(open).sum()
    }

    pub fn is_valid(&self, shape: &Shape) -> bool {
        self.open.len() < CHUNK_ROWS
            && self.open.iter().all(|example| is_label(shape, example.target, example.weight))
            && self.chunks.iter().all(|chunk| chunk.len() == CHUNK_ROWS)
    }
}

/// Writes lists of chunks, and a chunk that several of them share only once.
pub fn save_chunks<'a>(lists: impl Iterator<Item = &'a Vec<Arc<Chunk>>>, out: &mut StateWriter) {
    let (mut pool, mut places) = (Vec::new(), foldhash::HashMap::default());
    let mut place = |chunk: &'a Arc<Chunk>| {
        *places.entry(Arc::as_ptr(chunk)).or_insert_with(|| {
            pool.push(chunk);
            pool.len() - 1
        })
    };
    let lists: Vec<Vec<usize>> = lists.map(|list| list.iter().map(&mut place).collect()).collect();
    out.put_compact("chunks", &(pool, lists));
}

pub fn load_chunks<'a>(
    lists: impl Iterator<Item = &'a mut Vec<Arc<Chunk>>>,
    shape: &Shape,
    state: &mut StateReader<'_>,
) -> Result<()> {
    let (pool, places): (Vec<Arc<Chunk>>, Vec<Vec<usize>>) = state.take("chunks")?;
    let is_list = |places: &Vec<usize>| places.len() <= pool.len() && places.iter().all(|&place| place < pool.len());
    require(
        pool.iter().all(|chunk| chunk.is_valid(shape)) && places.iter().all(is_list),
        "the stored rows are out of shape",
    )?;
    lists
        .zip(places)
        .for_each(|(list, places)| *list = places.into_iter().map(|place| Arc::clone(&pool[place])).collect());
    Ok(())
}
