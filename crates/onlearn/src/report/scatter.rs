//! Error against time, with the Pareto front.

use super::axis::{Axis, BOTTOM, LEFT, Plot, TOP, extent};
use super::figure::{FONT_SIZE, Figure, INK, Pen, label, path, shortened, tenths, text_width};
use maud::html;

const RADIUS: f64 = 4.0;
const LONGEST_NAME: usize = 22;

pub struct Dot {
    pub pen: Pen,
    pub name: String,
    pub time: f64,
    pub error: f64,
    pub spread: f64,
    /// False for a learner whose error is no rival to the others'.
    pub competes: bool,
}

/// The dots that no other beats in both time and error, the quickest first.
fn front(dots: &[Dot]) -> Vec<&Dot> {
    let mut front: Vec<&Dot> = dots.iter().filter(|dot| dot.competes).collect();
    front.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.error.total_cmp(&b.error)));
    front.dedup_by(|slower, kept| slower.error >= kept.error);
    front
}

pub fn draw(title: &str, (x_title, y_title): (&str, &str), dots: &[Dot], width: f64) -> Figure {
    let (quickest, slowest) = extent(dots.iter().map(|dot| dot.time).filter(|&time| time > 0.0));
    let (low, high) =
        extent(dots.iter().flat_map(|dot| [(dot.error - dot.spread).max(dot.error / 2.0), dot.error + dot.spread]));
    let (x, y) = (
        Axis::logarithmic((quickest / 1.25, slowest * 1.2)),
        Axis::fitting(((low - 0.04 * (high - low)).max(low / 2.0), high)),
    );
    let frame = Plot { x, y, left: LEFT, width: width - LEFT - 16.0, height: super::lines::height(dots.len()) };
    let centre = |dot: &Dot| frame.point(dot.time.max(quickest), dot.error);

    let front = front(dots);
    let mut steps: Vec<(f64, f64)> = Vec::new();
    for (x, y) in front.iter().map(|dot| centre(dot)) {
        steps.extend([(x, steps.last().map_or(TOP, |last| last.1)), (x, y)]);
    }
    steps.extend(steps.last().map(|last| (frame.right(), last.1)));
    let mut taken: Vec<Area> = steps.windows(2).map(|ends| Area::along(ends[0], ends[1])).collect();

    let whisker = |dot: &Dot| {
        [dot.error - dot.spread, dot.error + dot.spread]
            .map(|end| (centre(dot).0, frame.point(0.0, end).1.clamp(TOP, frame.bottom())))
    };
    taken.extend(dots.iter().map(|dot| Area::around(centre(dot), RADIUS + 1.0, RADIUS + 1.0)));
    taken.extend(dots.iter().map(whisker).map(|[low, high]| Area::along(low, high)));
    let mut mark = |dot: &Dot| {
        let ((x, y), name) = (centre(dot), shortened(&dot.name, LONGEST_NAME));
        let is_on_front = front.iter().any(|other| std::ptr::eq(*other, dot));
        let (area, leader) =
            free_area(&frame, &taken, (x, y), text_width(&name) * if is_on_front { 0.55 } else { 0.5 });
        taken.push(area);
        html! {
            title { (dot.name) }
            @if let Some(end) = leader { (dot.pen.hairline([(x, y), end])) }
            (dot.pen.hairline(whisker(dot)))
            circle.fill cx=(tenths(x)) cy=(tenths(y)) r=(RADIUS) fill=(dot.pen.colour()) {}
            g font-weight=[is_on_front.then_some("bold")] { (label(area.x, area.y + 4.0, "middle", &name)) }
        }
    };
    let parts = html! {
        (frame.x_axis(x_title))
        (frame.y_axis(y_title))
        path.rule.front d=(path(steps)) fill="none" stroke=(INK) stroke-opacity="0.55" stroke-dasharray="4 3" {}
        @for dot in dots { (dot.pen.group(None, mark(dot))) }
    };
    Figure::new("pareto", title, (width, frame.bottom() + BOTTOM), parts)
}

#[derive(Clone, Copy)]
struct Area {
    x: f64,
    y: f64,
    half_width: f64,
    half_height: f64,
}

impl Area {
    fn around((x, y): (f64, f64), half_width: f64, half_height: f64) -> Self {
        Self { x, y, half_width, half_height }
    }

    /// Around a level or an upright line.
    fn along((x, y): (f64, f64), (to_x, to_y): (f64, f64)) -> Self {
        Self::around(((x + to_x) / 2.0, (y + to_y) / 2.0), (x - to_x).abs() / 2.0 + 0.5, (y - to_y).abs() / 2.0 + 0.5)
    }

    fn overlaps(&self, other: &Self) -> bool {
        (self.x - other.x).abs() < self.half_width + other.half_width
            && (self.y - other.y).abs() < self.half_height + other.half_height
    }
}

/// The nearest place for a dot's name that covers nothing, and where a leader should end if it is far.
fn free_area(frame: &Plot, taken: &[Area], (x, y): (f64, f64), half_width: f64) -> (Area, Option<(f64, f64)>) {
    const SLANT: f64 = std::f64::consts::FRAC_1_SQRT_2;
    const DIRECTIONS: [(f64, f64); 8] = [
        (1.0, 0.0),
        (-1.0, 0.0),
        (SLANT, -SLANT),
        (SLANT, SLANT),
        (-SLANT, -SLANT),
        (-SLANT, SLANT),
        (0.0, -1.0),
        (0.0, 1.0),
    ];
    let half_height = FONT_SIZE / 2.0;
    let place = |ring: u8, (dx, dy): (f64, f64)| {
        let distance = RADIUS + 2.0 + 9.0 * f64::from(ring);
        let edge = (x + distance * dx, y + distance * dy);
        let centre = (edge.0 + half_width * dx.round(), edge.1 + half_height * dy.round());
        (Area::around(centre, half_width, half_height), (ring > 0).then_some(edge))
    };
    let is_free = |(area, _): &(Area, _)| {
        (frame.left + half_width..=frame.right() + 12.0 - half_width).contains(&area.x)
            && (TOP..=frame.bottom() - half_height).contains(&area.y)
            && !taken.iter().any(|other| area.overlaps(other))
    };
    let mut places = (0..16).flat_map(|ring| DIRECTIONS.map(|direction| place(ring, direction)));
    places.find(is_free).unwrap_or_else(|| place(0, DIRECTIONS[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_front_holds_the_dots_that_none_beats_on_both_counts() {
        let dot = |(name, time, error): (&str, f64, f64)| Dot {
            pen: Pen(0),
            name: name.into(),
            time,
            error,
            spread: 0.0,
            competes: name != "batch",
        };
        let dots =
            [("slow", 9.0, 0.1), ("beaten", 3.0, 0.3), ("quick", 1.0, 0.3), ("batch", 0.5, 0.0), ("mid", 4.0, 0.2)]
                .map(dot);
        assert_eq!(front(&dots).iter().map(|dot| &dot.name).collect::<Vec<_>>(), ["quick", "mid", "slow"]);
    }
}
