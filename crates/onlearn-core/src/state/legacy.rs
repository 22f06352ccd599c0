//! Reads format 1, which is postcard: values in order, with no names.
//!
//! The names that format 1 left out are listed here, so today's structs read it as they read format 2.

use postcard::de_flavors::Slice;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use serde::{Deserialize, Serialize};

/// Each struct's fields in the order of format 1, by today's names. Enums only ever gain variants at their ends.
const FIELDS: &[(&str, &str)] = &[
    ("Affine", "offset factor"),
    ("Axis", "scale bound rate gain"),
    ("Basis", "scaler kernel"),
    ("Batch", "ends indices values targets weights missing"),
    ("ClassCounts", "logs total"),
    ("Clock", "rows updates"),
    ("Column", "kind index expected categories seed"),
    ("ColumnScale", "scale moments visits missing clipped guard centred"),
    ("DriftDetector", "rows mean square excess"),
    ("Extent", "seen bounds"),
    (
        "Features",
        "origin names columns categories category_indices hash_bits hash_start hashed hashed_names next_index",
    ),
    ("Fit", "size weight slopes"),
    ("Fitted", "members kept is_finished stride offered next_fit"),
    ("Growth", "root ridge most"),
    ("Guard", "reach refused"),
    ("Kernel", "metric centres norms rate"),
    ("LabelOrder", "counts rows last seen runs surplus variance"),
    ("MatrixLayout", "columns target weight ignored labels"),
    ("Mean", "rows value"),
    ("Moments", "peak count mean variance"),
    ("Newton", "basis setting target weights covariance growth near_misses"),
    ("Packed", "triangle downdates"),
    ("Position", "seed stream word"),
    ("Ranges", "rows features target"),
    ("Record", "drift labels mean_weight last_target last_scores drifts is_short_of_memory"),
    ("Scaler", "features shifted axes positions is_exact"),
    ("Schema", "task guessed classes initial_classes features layout width uses_index_zero"),
    ("Seen", "lowest highest rows error"),
    ("Setting", "sharpness ridge"),
    ("Shape", "task classes dimension ranges"),
    ("Slope", "rows value curvature"),
    ("Stored", "cols rows"),
    ("StoredTable", "dimension outputs stride scale cells"),
];

/// Reads the entry that format 2 calls `name`, and moves `bytes` past it.
pub fn take<T: DeserializeOwned>(name: &str, bytes: &mut &[u8]) -> Result<T, String> {
    match name {
        "mixer" => convert(&mixer(read(bytes)?)),
        "members" => convert(&members(read(bytes)?)),
        _ => read(bytes),
    }
}

fn read<T: DeserializeOwned>(bytes: &mut &[u8]) -> Result<T, String> {
    let mut postcard = postcard::Deserializer::from_bytes(bytes);
    let value = T::deserialize(Named(&mut postcard)).map_err(|error| error.to_string())?;
    *bytes = postcard.finalize().map_err(|error| error.to_string())?;
    Ok(value)
}

fn convert<T: DeserializeOwned>(value: &impl Serialize) -> Result<T, String> {
    let bytes = rmp_serde::to_vec_named(value).map_err(|error| error.to_string())?;
    rmp_serde::from_slice(&bytes).map_err(|error| error.to_string())
}

/// `auto` had 13 inputs.
type Inputs<T> = [T; 13];
type OldMixer = (bool, Inputs<bool>, Inputs<f64>, Inputs<Inputs<f64>>, Inputs<f64>, f64, u64);

#[derive(Serialize)]
struct Mixer {
    regression: bool,
    active: Vec<usize>,
    weights: Inputs<f64>,
    covariance: Inputs<Inputs<f64>>,
    losses: Inputs<f64>,
    loss: f64,
    rows: u64,
}

fn mixer((regression, active, weights, covariance, losses, loss, rows): OldMixer) -> Mixer {
    // The four fitted members came last.
    const OLD: Inputs<usize> = [0, 1, 2, 9, 10, 11, 12, 3, 4, 5, 6, 7, 8];
    let moved = |values: Inputs<f64>| OLD.map(|old| values[old]);
    let (active, covariance) = ((0..OLD.len()).filter(|&input| active[OLD[input]]).collect(), covariance.map(moved));
    let covariance = OLD.map(|old| covariance[old]);
    Mixer { regression, active, weights: moved(weights), covariance, losses: moved(losses), loss, rows }
}

#[derive(Serialize)]
struct Member {
    name: &'static str,
    algorithm: &'static str,
    params: crate::Values,
    view: &'static str,
    starts: &'static str,
    started_at: u64,
}

/// The six streaming members that every `auto` had.
fn members(started_at: [u64; 6]) -> Vec<Member> {
    let members: [(_, _, &[_], _, _); 6] = [
        ("adaptive linear", "adaptive", &[], "Scaled", "First"),
        ("pa1", "pa1", &[("C", "0.1")], "Scaled", "FirstAndAfterDrift"),
        ("diagonal arow", "arow", &[("covariance", "diagonal"), ("r", "0.5")], "Raw", "FirstAndAfterDrift"),
        ("naive Bayes", "bayes", &[], "Scaled", "First"),
        ("diagonal arow on pairs", "arow", &[("covariance", "diagonal"), ("r", "1")], "Pairs", "First"),
        ("adaptive linear, restarted", "adaptive", &[], "Scaled", "AfterDrift"),
    ];
    let member = |((name, algorithm, params, view, starts), started_at): ((_, _, &[(&str, &str)], _, _), _)| {
        let params = params.iter().map(|&(name, value)| (name.to_owned(), value.into())).collect();
        Member { name, algorithm, params, view, starts, started_at }
    };
    members.into_iter().zip(started_at).map(member).collect()
}

/// Postcard's reader, which offers each struct as a map of the fields in [`FIELDS`].
struct Named<'a, 'de>(&'a mut postcard::Deserializer<'de, Slice<'de>>);

type Outcome<T> = Result<T, postcard::Error>;

/// The next `left` values, as a sequence, or as a map whose keys are `names` or are read too.
struct Items<'a, 'de> {
    reader: Named<'a, 'de>,
    left: usize,
    names: Option<std::str::Split<'static, char>>,
}

impl<'a, 'de> Named<'a, 'de> {
    fn items(self, left: usize) -> Items<'a, 'de> {
        Items { reader: self, left, names: None }
    }

    fn counted(self) -> Outcome<Items<'a, 'de>> {
        usize::deserialize(&mut *self.0).map(|count| self.items(count))
    }
}

macro_rules! as_postcard_does {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
            self.0.$method(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Named<'_, 'de> {
    type Error = postcard::Error;

    as_postcard_does!(
        deserialize_any deserialize_bool deserialize_char deserialize_str deserialize_string deserialize_bytes
        deserialize_byte_buf deserialize_unit deserialize_identifier deserialize_ignored_any deserialize_f32
        deserialize_f64 deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_u8 deserialize_u16
        deserialize_u32 deserialize_u64 deserialize_u128
    );

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        if bool::deserialize(&mut *self.0)? { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(self.counted()?)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(self.items(len))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, len: usize, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(self.items(len))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_map(self.counted()?)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, _: &[&str], visitor: V) -> Outcome<V::Value> {
        let (_, fields) = FIELDS.iter().find(|entry| entry.0 == name).ok_or(postcard::Error::WontImplement)?;
        visitor.visit_map(Items { names: Some(fields.split(' ')), ..self.items(fields.split(' ').count()) })
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Outcome<V::Value> {
        visitor.visit_enum(self)
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_, 'de> {
    type Error = postcard::Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<Option<T::Value>> {
        let Some(left) = self.left.checked_sub(1) else { return Ok(None) };
        self.left = left;
        seed.deserialize(Named(self.reader.0)).map(Some)
    }
}

impl<'de> de::MapAccess<'de> for Items<'_, 'de> {
    type Error = postcard::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Outcome<Option<K::Value>> {
        match &mut self.names {
            Some(names) => names.next().map(|name| seed.deserialize(name.into_deserializer())).transpose(),
            None => de::SeqAccess::next_element_seed(self, seed),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Outcome<V::Value> {
        seed.deserialize(Named(self.reader.0))
    }
}

impl<'de> de::EnumAccess<'de> for Named<'_, 'de> {
    type Error = postcard::Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Outcome<(V::Value, Self)> {
        let index = u32::deserialize(&mut *self.0)?;
        Ok((seed.deserialize(IntoDeserializer::<postcard::Error>::into_deserializer(index))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Named<'_, 'de> {
    type Error = postcard::Error;

    fn unit_variant(self) -> Outcome<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Outcome<T::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(self.items(len))
    }

    /// Every such variant had one field.
    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Outcome<V::Value> {
        visitor.visit_seq(self.items(1))
    }
}
