//! Axes that end on round numbers, and the frame that two of them make.

use super::figure::{INK, label, path};
use maud::{Markup, html};

/// Values that span this ratio get a logarithmic axis, where that is allowed.
const LOGARITHMIC_RATIO: f64 = 8.0;
/// Room for the numbers and the title of the vertical axis, and above and below the frame.
pub const LEFT: f64 = 68.0;
pub const TOP: f64 = 40.0;
pub const BOTTOM: f64 = 48.0;
const GRID_COLOUR: &str = "#e6e8eb";

#[derive(Clone, Debug)]
pub struct Axis {
    low: f64,
    high: f64,
    is_logarithmic: bool,
    ticks: Vec<f64>,
}

/// The least and greatest of the finite values.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite()).map(|value| (value, value));
    finite.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or((0.0, 1.0))
}

impl Axis {
    /// From exactly `low` to `high`.
    pub fn exact((low, high): (f64, f64)) -> Self {
        let (low, high) = widened(low, high);
        let step = round_step(high - low);
        let ticks = ((low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64).map(|n| n as f64 * step);
        Self { low, high, is_logarithmic: false, ticks: ticks.collect() }
    }

    /// With a margin at each end, which does not cross zero.
    pub fn linear((low, high): (f64, f64)) -> Self {
        let (wide_low, wide_high) = widened(low, high);
        let margin = 0.04 * (wide_high - wide_low);
        Self::exact((if low >= 0.0 { (wide_low - margin).max(0.0) } else { wide_low - margin }, wide_high + margin))
    }

    /// Logarithmic, if the values are positive and far apart.
    pub fn fitting((low, high): (f64, f64)) -> Self {
        if low > 0.0 && high / low >= LOGARITHMIC_RATIO {
            Self::logarithmic((low, high))
        } else {
            Self::linear((low, high))
        }
    }

    pub fn logarithmic((low, high): (f64, f64)) -> Self {
        let (low, high) = (low.max(1e-300) / 1.25, high.max(1e-300) * 1.25);
        let (first, last) = (low.log10().floor() as i32, high.log10().ceil() as i32);
        let leading_digits: &[f64] = match high / low {
            ..10.0 => &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
            ..300.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let decades = (first..=last).step_by(1 + (last - first) as usize / 8);
        let ticks = decades.flat_map(|power| leading_digits.iter().map(move |digit| digit * 10f64.powi(power)));
        let ticks: Vec<f64> = ticks.filter(|tick| (low..=high).contains(tick)).collect();
        if ticks.len() < 2 { Self::exact((low, high)) } else { Self { low, high, is_logarithmic: true, ticks } }
    }

    /// From 0 at the low end to 1 at the high one. What lies far outside is drawn nearer, and clipped.
    fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_logarithmic { value.max(f64::MIN_POSITIVE).ln() } else { value };
        let share = (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low));
        if share.is_nan() { 0.0 } else { share.clamp(-20.0, 20.0) }
    }

    fn titled(&self, title: &str) -> String {
        if self.is_logarithmic { format!("{title}, log scale") } else { title.to_owned() }
    }
}

/// A range that has room for ticks.
fn widened(low: f64, high: f64) -> (f64, f64) {
    match high - low > 1e-9 * high.abs().max(1e-200) {
        true => (low, high),
        false if high.abs() < 1e-200 => (0.0, 1.0),
        false => (low - 0.1 * high.abs(), high + 0.1 * high.abs()),
    }
}

/// 1, 2 or 5 times a power of ten, for three to eight ticks.
fn round_step(span: f64) -> f64 {
    let least = span / 7.5;
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&step| step >= least).unwrap_or(10.0 * power)
}

/// A tick's number: short, and free of the noise of binary fractions.
fn tick_text(value: f64) -> String {
    let clean = |value: f64| format!("{value:.10e}").parse::<f64>().unwrap_or(value);
    match clean(value).abs() {
        0.0 => "0".to_owned(),
        1e-4..1e3 => clean(value).to_string(),
        1e3..1e6 => format!("{}k", clean(value / 1e3)),
        1e6..1e9 => format!("{}M", clean(value / 1e6)),
        _ => format!("{:e}", clean(value)),
    }
}

/// The plotting area.
#[derive(Clone, Debug)]
pub struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub left: f64,
    pub width: f64,
    pub height: f64,
}

impl Plot {
    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        TOP + self.height
    }

    pub fn point(&self, x: f64, y: f64) -> (f64, f64) {
        (self.left + self.width * self.x.share(x), self.bottom() - self.height * self.y.share(y))
    }

    pub fn x_axis(&self, title: &str) -> Markup {
        html! {
            @for &value in &self.x.ticks {
                @let x = self.point(value, 0.0).0;
                path.grid d=(path([(x, TOP), (x, self.bottom())])) stroke=(GRID_COLOUR) {}
                (label(x, self.bottom() + 17.0, "middle", &tick_text(value)))
            }
            path.rule d=(path([(self.left, self.bottom()), (self.right(), self.bottom())])) stroke=(INK) {}
            (label(self.left + self.width / 2.0, self.bottom() + 37.0, "middle", &self.x.titled(title)))
        }
    }

    pub fn y_axis(&self, title: &str) -> Markup {
        html! {
            @for &value in &self.y.ticks {
                @let y = self.point(0.0, value).1;
                path.grid d=(path([(self.left, y), (self.right(), y)])) stroke=(GRID_COLOUR) {}
                (label(self.left - 6.0, y + 4.0, "end", &tick_text(value)))
            }
            path.rule d=(path([(self.left, TOP), (self.left, self.bottom())])) stroke=(INK) {}
            g transform="rotate(-90)" { (label(-(TOP + self.height / 2.0), 18.0, "middle", &self.y.titled(title))) }
        }
    }

    /// An inner viewport clips without an `id`, which figures on one page would have to keep apart.
    pub fn clipped(&self, parts: Markup) -> Markup {
        let Self { left, width, height, .. } = self;
        let view = format!("{left} {TOP} {width} {height}");
        html! { svg x=(left) y=(TOP) width=(width) height=(height) viewBox=(view) { (parts) } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(axis: &Axis) -> Vec<String> {
        axis.ticks.iter().map(|&tick| tick_text(tick)).collect()
    }

    #[test]
    fn ticks_are_round_and_short() {
        assert_eq!(ticks(&Axis::linear((0.1, 0.52))), ["0.1", "0.2", "0.3", "0.4", "0.5"]);
        assert_eq!(ticks(&Axis::exact((0.0, 141_691.0))), ["0", "20k", "40k", "60k", "80k", "100k", "120k", "140k"]);
        assert_eq!(ticks(&Axis::fitting((0.003, 40.0))), ["0.01", "0.1", "1", "10"]);
    }

    #[test]
    fn any_range_gives_a_few_ticks_and_finite_places() {
        for range in [(0.0, 0.0), (5.0, 5.0), (-3.0, -3.0), (1e-310, 1e-309), (1e-300, 1e300), (-1e300, 1e300)] {
            for axis in [Axis::linear(range), Axis::fitting(range), Axis::logarithmic(range)] {
                assert!((1..=12).contains(&axis.ticks.len()), "{range:?} gave {axis:?}");
                assert!([range.0, range.1, 0.0, f64::MAX, f64::NAN].iter().all(|&value| axis.share(value).is_finite()));
            }
        }
    }
}
