//! Every option, declared once. Struct fields, builders, flags, keywords and the server's settings follow from here.
//!
//! A line has the option's name, the constant by which messages name it, its kind, its type where the group's struct is
//! declared, and the word for its value in help. The kinds:
//!
//! | Kind | Field | Builder |
//! |---|---|---|
//! | `switch`, `toggle` | `bool`, `Option<bool>` | Takes a `bool`. A toggle also has a flag that starts with `no-` |
//! | `plain`, `maybe` | `T`, `Option<T>` | Takes a `T` |
//! | `text` | `Option<T>` | Takes what turns into a `T` |
//! | `list`, `whole_list` | `Vec<T>` | Adds one value, or sets them all |

/// Calls the macro `$then` with `$before` and then the options of a group.
#[macro_export]
#[doc(hidden)]
macro_rules! options_of {
    (Source, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// libsvm, arff, mat, csv, tsv, jsonl, parquet, vw, libffm, fasttext or cache. By default the content tells
        format FORMAT: maybe Format = "FORMAT";
        /// binary, multiclass, regression, multilabel or anomaly. By default the labels tell
        task TASK: maybe Task = "TASK";
        /// The column to predict: a name, or a position from 1. Tags may be in several, as in a,b,c or tag_*
        target TARGET: text String = "COLUMN";
        /// Columns to leave out
        ignore IGNORE: list String = "COLUMN,...";
        /// Columns that name a row. They are not learned from, and are copied into predictions
        id ID: list String = "COLUMN,...";
        /// The column of row weights
        weight WEIGHT: text String = "COLUMN";
        /// The column of the rows' times
        time TIME: text String = "COLUMN";
        /// The column of the times at which the labels become known
        label_time LABEL_TIME: text String = "COLUMN";
        /// Columns whose values each have a history, such as cards or shops, or none. By default auto finds them
        entity ENTITY: list String = "COLUMN,...";
        /// The classes, in order. In a binary task the second is positive
        classes CLASSES: whole_list String = "LABEL,...";
        /// Columns of free text, which become hashed words
        text TEXT: list String = "COLUMN,...";
        /// Columns of categories that look like numbers
        nominal NOMINAL: list String = "COLUMN,...";
        /// Further spellings of a missing cell
        missing MISSING: list String = "WORD,...";
        /// Whether a table's first row names its columns. By default the content tells
        header HEADER: toggle bool = "";
        /// The character between a table's cells, or tab or space. By default the content tells
        separator SEPARATOR: maybe Separator = "CHARACTER";
        /// The decimal mark: point or comma. By default the content tells
        decimal DECIMAL: maybe Decimal = "MARK";
        /// How to read 01/02/2024: dmy, mdy or ymd. By default the content tells
        date_order DATE_ORDER: maybe DateOrder = "ORDER";
        /// The encoding of text, such as utf-16le or windows-1252. By default the content tells
        encoding ENCODING: text String = "NAME";
        /// LIBSVM index 0 is the first column of a table or an array
        zero_based ZERO_BASED: switch bool = "";
        /// Hash features into 2^BITS places, which allows any 64-bit index
        hash_bits HASH_BITS: maybe u32 = "BITS";
        /// Make a feature of each run of up to N words of free text. The default is 2 for a new auto model, and else 1
        ngrams NGRAMS: maybe u32 = "N";
        /// Add the products of the features of columns or of Vowpal Wabbit namespaces, written as shop*day
        cross CROSS: list String = "A*B,...";
        /// What a bad row does: stop, which is the default, or skip and count it
        on_error ON_ERROR: plain OnError = "ACTION";
    }};
    (Settings, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// none, standard or minmax. The default is none for linear classifiers, and else standard
        scale SCALE: maybe Scale = "SCALE";
        /// Whether the model has a constant term. By default linear classifiers have none
        intercept INTERCEPT: toggle bool = "";
        /// Run a linear learner on kernel features: fourier or nystrom
        embed EMBED: maybe Embedding = "KIND";
        /// Give a linear learner the products of pairs of features too
        pairs PAIRS: switch bool = "";
        /// The seed of all randomness but a shuffle's. The default is 0
        seed SEED: plain u64 = "N";
        /// Weight rows so that every class counts the same
        balance BALANCE: switch bool = "";
    }};
    (Decision, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// Predict the positive class, or a tag, from this probability on
        threshold THRESHOLD: maybe f64 = "P";
        /// Predict the class with the least expected cost. A mistake that is not listed costs 1
        cost COST: list String = "ACTUAL:PREDICTED=C,...";
        /// The share of the recent rows that are flagged, as positive or as anomalies. For anomalies the default is 0.001
        alert_rate ALERT_RATE: maybe f64 = "R";
    }};
    (TrainOptions, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// Save the model there at the end, also if the run is stopped
        output OUTPUT: text PathBuf = "MODEL";
        /// Also save the model after every so many rows
        checkpoint_every CHECKPOINT_EVERY: maybe u64 = "ROWS";
        /// Write what was predicted before each label, in the order of the file. - is standard output
        predictions PREDICTIONS: text PathBuf = "FILE";
        /// First choose the parameters that were not set, as compare does. It loads the data whole
        tune TUNE: switch bool = "";
        /// Learn the rows in a random order. It loads the data whole
        shuffle SHUFFLE: maybe u64 = "SEED";
        /// Learn a value far beyond the rest of its column, which would stop a learner that does not scale
        keep_huge KEEP_HUGE: switch bool = "";
        /// Go over the data N times. The errors are those of the first pass, and auto makes only as many as help
        passes PASSES: maybe usize = "N";
        /// Learn each label only after so many more rows, or after a duration such as 12h, 1d or 3mo
        delay DELAY: maybe Delay = "ROWS|DURATION";
    }};
    (PredictOptions, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// Take each row as the very next one after the model's last label, not as one that may come much later
        fresh FRESH: switch bool = "";
        /// Add each class's probability
        proba PROBA: switch bool = "";
        /// Add the scores: one in a binary task, and else one for each class
        scores SCORES: switch bool = "";
        /// Add the K likeliest classes
        top TOP: maybe usize = "K";
        /// Add an interval, or a set of classes, that holds this share of the labels, such as 0.9
        interval INTERVAL: maybe f64 = "LEVEL";
        /// Add the K columns that moved the score most, or all
        explain EXPLAIN: maybe usize = "K";
        /// csv, tsv, jsonl or parquet. By default the file's extension tells
        output_format OUTPUT_FORMAT: maybe OutputFormat = "FORMAT";
    }};
    (Learner, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// The learner; `onlearn algorithms` lists them. The default is auto
        algorithm ALGORITHM: text String = "NAME";
        /// Set a parameter of the learner
        param PARAM: list String = "NAME=VALUE";
        /// What a regression minimises: squared, absolute, huber, quantile=Q, poisson or tweedie
        loss LOSS: text String = "LOSS";
    }};
    (Runtime, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// The most threads to use. Results do not depend on it, and the default is every core
        threads THREADS: plain usize = "N";
        /// The most memory for a model or for data held whole, such as 512M or 4G. The default is half of the machine's
        max_memory MAX_MEMORY: plain u64 = "SIZE";
    }};
    (BanditSettings, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// How actions that do not look best are tried: auto, which is the default, ucb, thompson, squarecb or epsilon
        explore EXPLORE: plain Explore = "NAME";
        /// The share of the probability that is spread evenly. The default is 0.003, and 0.05 for epsilon
        epsilon EPSILON: maybe f64 = "SHARE";
        /// A factor on how much the rest of the probability explores. The default is 1, and 0 is greedy
        exploration EXPLORATION: maybe f64 = "FACTOR";
    }};
    (ForecastSettings, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// The columns that name a series. By default that is the table's one column of names, if it has one
        series SERIES: list String = "COLUMN,...";
        /// How far to forecast: a number of steps, or a duration such as 36h, 4w or 12mo
        horizon HORIZON: maybe Length = "STEPS|DURATION";
        /// The step between two times, such as 15m, 1d or 3mo. By default the times tell
        every EVERY: maybe Length = "DURATION";
        /// Combine the rows of a series within a step: sum or mean
        aggregate AGGREGATE: maybe Aggregate = "HOW";
        /// The steps of each season. By default those of a day, a week or a year, as suits the step
        season SEASON: list usize = "STEPS,...";
        /// Columns whose coming values will be given, such as prices. By default those of the first future rows
        known_ahead KNOWN_AHEAD: list String = "COLUMN,...";
    }};
    (Log, $($then:ident)::+ { $($before:tt)* }) => { $($then)::+! { { $($before)* }
        /// The column of the chosen actions. The default is the model's, or else action
        action ACTION: text String = "COLUMN";
        /// The column of the rewards, which are maximised. The default is the model's, or else reward
        reward REWARD: text String = "COLUMN";
        /// The column of the chosen actions' probabilities. The default is the model's, or else probability
        probability PROBABILITY: text String = "COLUMN";
        /// The column that lists each row's actions. The default is the model's, or else actions if there is one
        offered OFFERED: text String = "COLUMN";
        /// The actions on offer where a row lists none. The default is the model's
        actions ACTIONS: whole_list String = "NAME,...";
    }};
}

/// For [`options_of`]: a struct with a field for each option beside its own, and `set`, which takes one as text.
#[macro_export]
#[doc(hidden)]
macro_rules! option_fields {
    (@type plain $type:ty) => { $type };
    (@type switch $type:ty) => { $type };
    (@type list $type:ty) => { Vec<$type> };
    (@type whole_list $type:ty) => { Vec<$type> };
    (@type $optional:ident $type:ty) => { Option<$type> };
    (@put list $field:expr, $value:expr) => { $field.push($value) };
    (@put whole_list $field:expr, $value:expr) => { $field.push($value) };
    (@put $single:ident $field:expr, $value:expr) => { $field = $value.into() };
    ({ $(#[$meta:meta])* $vis:vis struct $struct:ident($field_vis:vis) { $($own:tt)* } }
     $(#[doc = $help:literal] $name:ident $constant:ident: $kind:ident $type:ty = $word:literal;)*) => {
        $(#[$meta])*
        $vis struct $struct {
            $($own)*
            $(#[doc = $help] $field_vis $name: $crate::option_fields!(@type $kind $type),)*
        }

        impl $struct {
            /// Sets the option of that name, or adds to its list. Returns whether there is one.
            $field_vis fn set(&mut self, name: &str, value: &str) -> $crate::Result<bool> {
                match name {
                    $(stringify!($name) => {
                        $crate::option_fields!(@put $kind self.$name, $crate::options::$constant.parse::<$type>(value)?)
                    })*
                    _ => return Ok(false),
                }
                Ok(true)
            }
        }
    };
}

/// For [`options_of`]: a builder for each option, whose fields lie at a path within the type.
#[macro_export]
#[doc(hidden)]
macro_rules! option_builders {
    (@parameter text $type:ty) => { impl Into<$type> };
    (@parameter list $type:ty) => { impl Into<$type> };
    (@parameter whole_list $type:ty) => { impl IntoIterator<Item = impl Into<$type>> };
    (@parameter $other:ident $type:ty) => { $type };
    (@put text $field:expr, $value:expr) => { $field = Some($value.into()) };
    (@put list $field:expr, $value:expr) => { $field.push($value.into()) };
    (@put whole_list $field:expr, $value:expr) => { $field = $value.into_iter().map(Into::into).collect() };
    (@put $other:ident $field:expr, $value:expr) => { $field = $value.into() };
    (@field $self:ident [$($path:ident).*] $name:ident) => { $self$(.$path)*.$name };
    ({ $owner:ident $path:tt } $(#[doc = $help:literal] $name:ident $constant:ident: $kind:ident $type:ty = $word:literal;)*) => {
        impl $owner {$(
            #[doc = $help]
            #[must_use]
            pub fn $name(mut self, $name: $crate::option_builders!(@parameter $kind $type)) -> Self {
                $crate::option_builders!(@put $kind $crate::option_builders!(@field self $path $name), $name);
                self
            }
        )*}
    };
}
