//! Growing one tree, best split first, from histograms of the gradients.

use crate::base::job::Pace;
use onlearn_math::Rng;
use onlearn_math::simd::vectorised;
use std::ops::Range;

/// The sums of some rows: a curvature, and then the gradient of each of `W − 1` outputs.
pub type Sums<const W: usize> = [f32; W];

/// The rows that go into histograms between two looks at the pace.
const ROWS_AT_ONCE: usize = 8192;
const HISTOGRAM_BYTES: usize = 24 << 20;
/// An attribute's merit is 1 on average. It starts high, so that each is soon tried.
const FIRST_MERIT: f32 = 2.0;
const LEAST_MERIT: f32 = 0.1;
const MERIT_RATE: f32 = 0.3;
/// The most by which chance lowers a gain.
const NOISE: f32 = 0.3;

/// The bins of all rows, both ways round: histograms read rows, and splits read attributes.
pub struct Binned {
    pub by_row: Vec<u8>,
    pub by_attribute: Vec<Vec<u8>>,
    /// For each attribute, its number of bins and whether it is a category.
    pub shapes: Vec<(usize, bool)>,
}

/// A row goes left if its bin is among the `width + 1` from `low`. That says "below", "below or missing" and "is".
#[derive(Clone, Copy, Debug, Default)]
pub struct Split {
    pub attribute: usize,
    pub low: u8,
    pub width: u8,
}

impl Split {
    #[inline(always)]
    pub fn goes_right(self, bin: u8) -> bool {
        bin.wrapping_sub(self.low) > self.width
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub leaves: usize,
    pub ridge: f32,
    pub least_curvature: f32,
}

struct Leaf<const W: usize> {
    rows: Range<usize>,
    histogram: Vec<Sums<W>>,
    gain: f32,
    split: Split,
}

#[derive(Default)]
pub struct Grower<const W: usize> {
    /// The sampled rows, and by row the sums of each alone.
    pub rows: Vec<u32>,
    pub gradients: Vec<Sums<W>>,
    /// The attributes that this tree may use, each with its first cell in a histogram.
    chosen: Vec<(u32, u32)>,
    cells: usize,
    /// For each attribute, a moving mean of its share in the gain of the trees that it was open to.
    merits: Vec<f32>,
    spare_histograms: Vec<Vec<Sums<W>>>,
    spare_rows: Vec<u32>,
    lefts: Option<Box<[[f32; 256]; W]>>,
}

impl<const W: usize> Grower<W> {
    /// The splits in order, each with the leaf that it splits. The left side keeps the leaf's number, and the right
    /// side takes the next new one.
    pub async fn grow(&mut self, data: &Binned, limits: Limits, rng: &mut Rng, pace: &Pace) -> Vec<(u8, Split)> {
        self.choose_attributes(data, limits.leaves, rng);
        let histogram = self.histogram(data, 0..self.rows.len(), pace).await;
        let mut leaves = vec![self.leaf(data, 0..self.rows.len(), histogram, limits, rng)];
        let (mut splits, mut gains) = (Vec::new(), vec![0.0; data.shapes.len()]);
        while leaves.len() < limits.leaves {
            let best =
                (0..leaves.len()).fold(0, |best, at| if leaves[at].gain > leaves[best].gain { at } else { best });
            let Leaf { rows, gain, split, .. } = &leaves[best];
            let (rows, split) = (rows.clone(), *split);
            if *gain <= 0.0 {
                break;
            }
            splits.push((best as u8, split));
            gains[split.attribute] += gain;
            if leaves.len() + 1 == limits.leaves {
                break;
            }
            let middle = self.partition(&data.by_attribute[split.attribute], split, rows.clone());
            let sides = [rows.start..middle, middle..rows.end];
            // The larger side's histogram is its parent's less the smaller side's.
            let smaller = usize::from(sides[1].len() < sides[0].len());
            let mut histograms =
                [self.histogram(data, sides[smaller].clone(), pace).await, std::mem::take(&mut leaves[best].histogram)];
            let [part, whole] = &mut histograms;
            vectorised(
                #[inline(always)]
                || {
                    whole
                        .as_flattened_mut()
                        .iter_mut()
                        .zip(part.as_flattened())
                        .for_each(|(whole, part)| *whole -= part)
                },
            );
            histograms.swap(0, smaller);
            let ([left_rows, right_rows], [left, right]) = (sides, histograms);
            leaves[best] = self.leaf(data, left_rows, left, limits, rng);
            leaves.push(self.leaf(data, right_rows, right, limits, rng));
            pace.spend(rows.len() + (2 + W / 2) * self.cells + 500).await;
        }
        let total = gains.iter().sum::<f32>().max(1e-30) / self.chosen.len() as f32;
        for attribute in self.chosen.iter().map(|chosen| chosen.0 as usize) {
            self.merits[attribute] += MERIT_RATE * (gains[attribute] / total - self.merits[attribute]);
        }
        self.spare_histograms.extend(leaves.into_iter().map(|leaf| leaf.histogram));
        splits
    }

    /// Draws attributes by their merits, so that a few strong ones are seldom left out and many idle ones cost little.
    fn choose_attributes(&mut self, data: &Binned, leaves: usize, rng: &mut Rng) {
        let all = data.shapes.len();
        let wanted = all.div_ceil(2).clamp(4, 64);
        self.merits.resize(all, FIRST_MERIT);
        let wait = |&merit: &f32| -libm::log(1.0 - rng.uniform()) / f64::from(merit + LEAST_MERIT);
        let (waits, mut attributes): (Vec<f64>, Vec<usize>) =
            (self.merits.iter().map(wait).collect(), (0..all).collect());
        attributes.sort_by(|&a, &b| waits[a].total_cmp(&waits[b]));
        let mut room = HISTOGRAM_BYTES / (leaves * size_of::<Sums<W>>());
        let fits = |&attribute: &usize| room.checked_sub(data.shapes[attribute].0).map(|left| room = left).is_some();
        attributes.truncate(wanted);
        attributes.retain(fits);
        attributes.sort_unstable();
        self.chosen.clear();
        self.cells = 0;
        for attribute in attributes {
            self.chosen.push((attribute as u32, self.cells as u32));
            self.cells += data.shapes[attribute].0;
        }
    }

    async fn histogram(&mut self, data: &Binned, rows: Range<usize>, pace: &Pace) -> Vec<Sums<W>> {
        let mut histogram = self.spare_histograms.pop().unwrap_or_default();
        histogram.clear();
        histogram.resize(self.cells, [0.0; W]);
        for rows in self.rows[rows].chunks(ROWS_AT_ONCE) {
            vectorised(
                #[inline(always)]
                || accumulate(data, rows, &self.gradients, &self.chosen, &mut histogram),
            );
            pace.spend(rows.len() * (2 + self.chosen.len() * 2 / 3)).await;
        }
        histogram
    }

    /// Moves the rows that go left to the front, in order, and returns where the others start.
    fn partition(&mut self, bins: &[u8], split: Split, range: Range<usize>) -> usize {
        self.spare_rows.resize(self.spare_rows.len().max(range.len()), 0);
        let (rows, spare, mut left) = (&mut self.rows[range.clone()], &mut self.spare_rows[..range.len()], 0);
        for at in 0..rows.len() {
            // Writing to both sides spares a branch that could not be guessed.
            let row = rows[at];
            (rows[left], spare[at - left]) = (row, row);
            left += usize::from(!split.goes_right(bins[row as usize]));
        }
        rows[left..].copy_from_slice(&spare[..range.len() - left]);
        range.start + left
    }

    fn leaf(
        &mut self,
        data: &Binned,
        rows: Range<usize>,
        histogram: Vec<Sums<W>>,
        limits: Limits,
        rng: &mut Rng,
    ) -> Leaf<W> {
        let (mut gain, mut split) = (0.0, Split::default());
        let mut noise = rng.next_u64();
        let lefts = self.lefts.get_or_insert_with(|| Box::new([[0.0; 256]; W]));
        vectorised(
            #[inline(always)]
            || {
                for &(attribute, first) in self.chosen.iter().filter(|_| rows.len() >= 4) {
                    let (bins, is_category) = data.shapes[attribute as usize];
                    let found = best_split(&histogram[first as usize..][..bins], is_category, limits, lefts);
                    // Noise in the choice of the attribute makes the trees differ, which steadies their sum.
                    noise = noise.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
                    let luck = 1.0 - NOISE * (noise >> 40) as f32 / (1 << 24) as f32;
                    if found.0 * luck > gain {
                        (gain, split) = (found.0 * luck, Split { attribute: attribute as usize, ..found.1 });
                    }
                }
            },
        );
        Leaf { rows, histogram, gain, split }
    }
}

#[inline(always)]
fn add<const W: usize>(to: &mut Sums<W>, sums: &Sums<W>) {
    *to = std::array::from_fn(|lane| to[lane] + sums[lane]);
}

/// Takes four rows at a time, so that their loads overlap and each attribute's place is looked up once.
#[inline(always)]
fn accumulate<const W: usize>(
    data: &Binned,
    rows: &[u32],
    gradients: &[Sums<W>],
    chosen: &[(u32, u32)],
    histogram: &mut [Sums<W>],
) {
    let width = data.shapes.len();
    let of = |row: u32| (&data.by_row[row as usize * width..][..width], gradients[row as usize]);
    let (fours, rest) = rows.as_chunks::<4>();
    for &[a, b, c, d] in fours {
        let four = [of(a), of(b), of(c), of(d)];
        for &(attribute, first) in chosen {
            for (bins, sums) in &four {
                add(&mut histogram[first as usize + usize::from(bins[attribute as usize])], sums);
            }
        }
    }
    for (bins, sums) in rest.iter().map(|&row| of(row)) {
        for &(attribute, first) in chosen {
            add(&mut histogram[first as usize + usize::from(bins[attribute as usize])], &sums);
        }
    }
}

/// The greatest gain that a split of one attribute's bins gives.
#[inline(always)]
fn best_split<const W: usize>(
    bins: &[Sums<W>],
    is_category: bool,
    limits: Limits,
    lefts: &mut [[f32; 256]; W],
) -> (f32, Split) {
    let mut total = [0.0; W];
    for (at, sums) in bins.iter().enumerate().take(256) {
        add(&mut total, sums);
        (0..W).for_each(|lane| lefts[lane][at] = total[lane]);
    }
    let (gain, last) = best_left(lefts, bins.len() - 1, [0.0; W], total, limits);
    let mut best = (gain, Split { attribute: 0, low: 0, width: last });
    if bins[0][0] > 1e-3 * limits.least_curvature && bins.len() > 2 {
        let (gain, last) = best_left(lefts, bins.len() - 1, bins[0], total, limits);
        if gain > best.0 && last > 0 {
            best = (gain, Split { attribute: 0, low: 1, width: last - 1 });
        }
    }
    if is_category && bins.len() > 3 {
        bins.iter().enumerate().take(256).for_each(|(at, sums)| (0..W).for_each(|lane| lefts[lane][at] = sums[lane]));
        let (gain, only) = best_left(lefts, bins.len(), [0.0; W], total, limits);
        if gain > best.0 {
            best = (gain, Split { attribute: 0, low: only, width: 0 });
        }
    }
    best
}

/// The best of the first `count` candidates for the left side, each less `without`, and its gain.
#[inline(always)]
fn best_left<const W: usize>(
    lefts: &[[f32; 256]; W],
    count: usize,
    without: Sums<W>,
    total: Sums<W>,
    limits: Limits,
) -> (f32, u8) {
    const LANES: usize = 16;
    let Limits { ridge, least_curvature, .. } = limits;
    let unsplit = total[1..].iter().map(|sum| sum * sum).sum::<f32>() / (total[0] + ridge);
    // A gain's bits order as it does, and its lowest eight give way to the candidate's number.
    let mut best = [0i32; LANES];
    for block in 0..count.min(256).div_ceil(LANES) {
        let lefts: [&[f32; LANES]; W] = std::array::from_fn(|lane| &lefts[lane].as_chunks().0[block]);
        for at in 0..LANES {
            let (mut left_square, mut right_square) = (0.0, 0.0);
            for lane in 1..W {
                let left = lefts[lane][at] - without[lane];
                left_square += left * left;
                right_square += (total[lane] - left) * (total[lane] - left);
            }
            let left = lefts[0][at] - without[0];
            let (right, candidate) = (total[0] - left, (block * LANES + at) as i32);
            let gain = (left_square * (right + ridge) + right_square * (left + ridge))
                / ((left + ridge) * (right + ridge))
                - unsplit;
            let is_allowed =
                (left >= least_curvature) & (right >= least_curvature) & (candidate < count as i32) & (gain > 0.0);
            best[at] = best[at].max(if is_allowed { gain.to_bits() as i32 & !255 | candidate } else { 0 });
        }
    }
    let best = best.into_iter().fold(0, i32::max);
    (f32::from_bits(best as u32 & !255), best as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_split_is_the_one_that_trying_every_allowed_set_finds() {
        let (mut rng, limits) = (Rng::new(1, 0), Limits { leaves: 2, ridge: 1.0, least_curvature: 0.5 });
        for (count, is_category) in [(2, false), (5, true), (17, false), (40, true), (256, false)] {
            let bins: Vec<Sums<4>> =
                (0..count).map(|_| [0.2 + rng.uniform(), rng.normal(), rng.normal(), 0.0].map(|x| x as f32)).collect();
            let gain = |split: Split| {
                let mut sides = [[0.0; 4]; 3];
                for (bin, sums) in (0..=255).zip(&bins) {
                    add(&mut sides[usize::from(split.goes_right(bin))], sums);
                    add(&mut sides[2], sums);
                }
                let [left, right, all] =
                    sides.map(|[h, a, b, _]| if h < 0.5 { f32::MIN } else { (a * a + b * b) / (h + 1.0) });
                (left + right - all).max(0.0)
            };
            let every = (0..count).flat_map(|at| [(0, at), (1, at.min(254)), (if is_category { at } else { 0 }, 0)]);
            let most = every
                .map(|(low, width)| gain(Split { attribute: 0, low: low as u8, width: width as u8 }))
                .fold(0.0, f32::max);
            let (found, split) = best_split(&bins, is_category, limits, &mut [[0.0; 256]; 4]);
            assert!((found - most).abs() < 1e-3 && (most == 0.0 || (gain(split) - most).abs() < 1e-3), "{count} bins");
        }
    }
}
