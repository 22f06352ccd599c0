//! The attributes that trees ask about: a row's cells, and what earlier rows say of them.

use super::bins::{MOST_CATEGORIES, Treatment};
use crate::features::calendar::Cycle;
use crate::features::fields::{Cell, Fields};
use crate::features::lags::{Lag, Lags};
use crate::features::tallies::NO_TOKEN;
use crate::{ColumnKind, Horizon, Task};
use serde::{Deserialize, Serialize};

const MOST_ATTRIBUTES: usize = 2048;
const FEW_VALUES: u32 = 128;
const ROWS_A_COMMON_VALUE: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attribute {
    /// Of a field.
    Of(u32, Aspect),
    Lag(Lag),
    /// The row's number in the stream.
    Position,
    /// How far from the mean the labels were, in the earlier rows with the same values in the two fields of a pair.
    PairEffect(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Aspect {
    Number,
    Category,
    Time,
    Phase(Cycle),
    /// The mean label of the earlier rows with this value, in one channel.
    Mean(u8),
    Frequency,
    RecentMean,
    Derived,
    /// A number or a time, on a scale where single precision tells its values apart.
    Rescaled,
    /// The mean label of the earlier rows with this value, however few they are.
    RawMean,
}

impl Attribute {
    fn rests_on_labels(self) -> bool {
        self.is_recent()
            || matches!(self, Self::Of(_, Aspect::Mean(_) | Aspect::RawMean | Aspect::Frequency) | Self::PairEffect(_))
    }

    /// Whether it is known only while labels keep coming.
    fn is_recent(self) -> bool {
        matches!(self, Self::Lag(_) | Self::Of(_, Aspect::RecentMean))
    }
}

/// Attributes are only ever added, so stored rows keep their meaning.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Encoder {
    attributes: Vec<Attribute>,
}

impl Encoder {
    pub fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    pub fn position(&self, attribute: Attribute) -> Option<usize> {
        self.attributes.iter().position(|&known| known == attribute)
    }

    pub fn admit(&mut self, attribute: Attribute) -> Option<usize> {
        if self.position(attribute).is_none() && self.attributes.len() < MOST_ATTRIBUTES {
            self.attributes.push(attribute);
        }
        self.position(attribute)
    }

    /// Adds the attributes that the columns have come to deserve.
    pub fn review(&mut self, fields: &Fields, task: Task, has_streaks: bool) {
        let channels = fields.tallies.channels();
        let mut wanted = vec![Attribute::Position];
        for (number, field) in (0..).zip(fields.all()) {
            let mut aspects = match field.kind {
                ColumnKind::Number | ColumnKind::Text => vec![Aspect::Number],
                ColumnKind::Derived => vec![Aspect::Derived],
                ColumnKind::Category => vec![Aspect::Category],
                ColumnKind::Time => [Aspect::Time].into_iter().chain(Cycle::ALL.map(Aspect::Phase)).collect(),
            };
            if field.precision.rescaling.is_some() && !(field.kind == ColumnKind::Time && field.timeline.is_clock()) {
                aspects.push(Aspect::Rescaled);
            }
            let is_category = field.kind == ColumnKind::Category;
            if field.has_many_values() {
                aspects.extend((0..channels as u8).map(Aspect::Mean).chain([Aspect::Frequency]));
                aspects.extend((task == Task::Regression).then_some(Aspect::RawMean));
            }
            if has_streaks && channels == 1 && (field.is_identifier || is_category) {
                aspects.push(Aspect::RecentMean);
            }
            wanted.extend(aspects.into_iter().map(|aspect| Attribute::Of(number, aspect)));
        }
        wanted.extend((0..fields.pairs.in_use() as u8).map(Attribute::PairEffect));
        if has_streaks {
            wanted.extend(Lag::all(task, channels, fields.clock().is_some()).into_iter().map(Attribute::Lag));
        }
        wanted.into_iter().for_each(|attribute| _ = self.admit(attribute));
    }

    /// The attributes that may be an earlier target, for a forest to lean on.
    pub fn levels(&self, horizon: Horizon) -> Vec<usize> {
        let is_level = |attribute: Attribute| {
            matches!(attribute, Attribute::Of(_, Aspect::Derived))
                || attribute == Attribute::Lag(Lag::Last) && horizon == Horizon::Fresh
        };
        (0..self.attributes.len()).filter(|&at| is_level(self.attributes[at])).collect()
    }

    /// Each attribute's value in the rows from before it came.
    pub fn blanks(&self) -> Vec<f32> {
        let blank = |attribute: &Attribute| {
            if matches!(attribute, Attribute::Of(_, Aspect::Number) | Attribute::PairEffect(_)) {
                0.0
            } else {
                f32::NAN
            }
        };
        self.attributes.iter().map(blank).collect()
    }

    /// Leaves the lags missing.
    pub fn encode(&self, fields: &Fields, cells: &[Cell], out: &mut Vec<f32>) {
        let value = |attribute: &Attribute| match *attribute {
            Attribute::Position => fields.rows() as f64,
            Attribute::Lag(_) => f64::NAN,
            Attribute::PairEffect(pair) => fields.pairs.effect(pair.into(), |field| cells[field].token),
            Attribute::Of(field, aspect) => {
                let cell = cells[field as usize];
                let tally =
                    Some(fields.tallies.of(cell.token)).filter(|tally| cell.token != NO_TOKEN && tally.weight > 0.0);
                match aspect {
                    Aspect::Number | Aspect::Derived | Aspect::Time => cell.value,
                    Aspect::Rescaled => {
                        fields.all()[field as usize].precision.rescaling.map_or(f64::NAN, |to| to.apply(cell.value))
                    }
                    Aspect::Category if cell.token == NO_TOKEN => f64::NAN,
                    Aspect::Category => cell.token.into(),
                    Aspect::Phase(cycle) => cycle.phase(cell.value),
                    Aspect::Mean(channel) => fields.mean(cell, channel.into()),
                    Aspect::Frequency => tally.map_or(0.0, |tally| tally.weight / fields.tallies.of(0).weight),
                    Aspect::RawMean => tally.map_or(f64::NAN, |_| fields.tallies.raw_mean(cell.token, 0)),
                    Aspect::RecentMean => tally.map_or(f64::NAN, |tally| tally.recent),
                }
            }
        };
        out.clear();
        out.extend(self.attributes.iter().map(|attribute| narrowed(value(attribute))));
    }

    pub fn add_lags(&self, lags: &Lags, forecast: f64, time: f64, out: &mut [f32]) {
        for (attribute, out) in self.attributes.iter().zip(out) {
            if let Attribute::Lag(lag) = *attribute {
                *out = narrowed(lags.value(lag, forecast, time));
            }
        }
    }

    /// Those of a row's attributes that later labels would change.
    pub fn memo_of(&self, values: &[f32]) -> Vec<Option<f32>> {
        let kept = self.attributes.iter().zip(values).filter(|(attribute, _)| attribute.rests_on_labels());
        kept.map(|(_, &value)| Some(value).filter(|value| !value.is_nan())).collect()
    }

    /// Puts them back. Those that came since are missing.
    pub fn recall(&self, memo: &[Option<f32>], values: &mut [f32]) {
        let kept = self.attributes.iter().zip(values).filter(|(attribute, _)| attribute.rests_on_labels());
        for (at, (_, value)) in kept.enumerate() {
            *value = memo.get(at).copied().flatten().map_or(f32::NAN, |value| narrowed(value.into()));
        }
    }

    /// What a fit for that horizon may use. `changes` are the rows at which the concept changed.
    pub fn for_fit(
        &self,
        fields: &Fields,
        task: Task,
        horizon: Horizon,
        changes: &[u64],
    ) -> Vec<(usize, Treatment, f32)> {
        let timeline = |field: u32| &fields.all()[field as usize].timeline;
        let is_clock = |field: u32| fields.all()[field as usize].kind == ColumnKind::Time && timeline(field).is_clock();
        let has_streaks = self.attributes.iter().any(|attribute| attribute.is_recent());
        let has_common_values = |field: u32| {
            let values = fields.all()[field as usize].values;
            values <= FEW_VALUES && (has_streaks || fields.rows() >= ROWS_A_COMMON_VALUE * u64::from(values))
        };
        let has_bin_for_each_value = |field: u32| {
            let field = &fields.all()[field as usize];
            field.kind == ColumnKind::Category && field.values as usize <= MOST_CATEGORIES
        };
        // The running statistics of common values mostly tell when a row came, which trees would overfit.
        let tells_time = |attribute: Attribute| match attribute {
            Attribute::Of(field, Aspect::Mean(_)) => has_common_values(field) && has_bin_for_each_value(field),
            Attribute::Of(field, Aspect::RawMean | Aspect::Frequency) => has_common_values(field),
            Attribute::PairEffect(pair) => {
                has_streaks && fields.pairs.fields(pair.into()).into_iter().all(has_common_values)
            }
            _ => false,
        };
        let treatment = |attribute: Attribute| match attribute {
            _ if task != Task::Multiclass && tells_time(attribute) => None,
            _ if attribute.is_recent() && horizon == Horizon::Frozen => None,
            Attribute::Position => Some(Treatment::SplitAt(changes.iter().map(|&row| row as f32).collect())),
            Attribute::Of(field, Aspect::Time | Aspect::Rescaled) if is_clock(field) => None,
            Attribute::Of(field, Aspect::Phase(cycle)) if !timeline(field).has_repeated(cycle) => None,
            Attribute::Of(_, Aspect::Category) => Some(Treatment::Category),
            Attribute::Lag(Lag::Last | Lag::BeforeLast) if task == Task::Multiclass => Some(Treatment::Category),
            _ => Some(Treatment::Number),
        };
        let attributes = self.attributes.iter().zip(self.blanks()).enumerate();
        attributes.filter_map(|(at, (&attribute, blank))| Some((at, treatment(attribute)?, blank))).collect()
    }

    pub fn is_valid(&self, fields: &Fields) -> bool {
        let is_known = |attribute: &Attribute| match *attribute {
            Attribute::Of(_, Aspect::Mean(channel)) if usize::from(channel) >= fields.tallies.channels() => false,
            Attribute::Of(field, _) => (field as usize) < fields.all().len(),
            Attribute::PairEffect(pair) => usize::from(pair) < fields.pairs.in_use(),
            _ => true,
        };
        self.attributes.len() <= MOST_ATTRIBUTES && self.attributes.iter().all(is_known)
    }
}

#[inline]
pub fn narrowed(value: f64) -> f32 {
    (value as f32).clamp(f32::MIN, f32::MAX) + 0.0
}
