//! The macros that turn the table of settings into types.
//!
//! The runtime reads a setting as a typed field, while the checker, the flags and sweeps go through
//! all settings by key. Both views come from one row, so neither can lack a setting.

/// The type of a setting once its default has been applied.
macro_rules! resolved {
    ($ty:ty) => { Option<<$ty as Type>::Rust> };
    ($ty:ty = $default:expr) => { <$ty as Type>::Rust };
}

macro_rules! settings {
    ($(
        #[doc = $doc:literal]
        $key:ident $name:ident: $ty:ty $(= $default:expr)?, { $($field:ident: $value:expr),* }
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum SettingKey {
            $(#[doc = $doc] $key),*
        }

        impl SettingKey {
            pub const ALL: &[SettingKey] = &[$(SettingKey::$key),*];

            pub fn name(self) -> &'static str {
                self.definition().name
            }

            #[inline]
            pub fn definition(self) -> &'static Definition {
                match self {
                    $(SettingKey::$key => &const { Definition {
                        name: stringify!($name),
                        doc: $doc.trim_ascii(),
                        kind: <$ty as Type>::KIND,
                        $(default: || Some(<$ty as Type>::to_value($default)),)?
                        $($field: $value,)*
                        ..Definition::PLAIN
                    } }),*
                }
            }
        }

        /// The settings that somebody has given a value, which must be in range. Times are in ns.
        #[derive(Clone, Debug, Default)]
        pub struct Overrides {
            $(#[doc = $doc] pub $name: Option<<$ty as Type>::Rust>),*
        }

        impl Overrides {
            pub fn get(&self, key: SettingKey) -> Option<Value> {
                match key {
                    $(SettingKey::$key => self.$name.map(<$ty as Type>::to_value)),*
                }
            }

            /// Panics unless the value is of the setting's kind.
            pub fn set(&mut self, key: SettingKey, value: Value) {
                match key {
                    $(SettingKey::$key => self.$name = <$ty as Type>::from_value(value)),*
                }
                assert!(self.get(key).is_some(), "`{}` cannot be {value}", key.name());
            }

            /// These, and `others` for the settings that these leave out.
            pub fn or(&self, others: &Overrides) -> Overrides {
                Overrides { $($name: self.$name.or(others.$name)),* }
            }

            pub fn or_defaults(&self) -> Constants {
                Constants { $($name: self.$name $(.unwrap_or($default))?),* }
            }
        }

        /// The value of each setting. One that a model evaluates for each message has its default.
        #[derive(Clone, Debug)]
        pub struct Constants {
            $(#[doc = $doc] pub $name: resolved!($ty $(= $default)?)),*
        }
    };
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal: $about:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = $about] $variant),*
        }

        impl $name {
            /// Every choice, in the manual's order.
            pub const ALL: &[$name] = &[$($name::$variant),*];

            /// How a model or a flag spells it.
            pub const fn word(self) -> &'static str {
                match self {
                    $($name::$variant => $word),*
                }
            }
        }

        impl Type for $name {
            type Rust = $name;
            const KIND: Kind = Kind::Word(&[$($word),*]);

            fn to_value(choice: $name) -> Value {
                Value::Word(choice.word())
            }

            fn from_value(value: Value) -> Option<$name> {
                $name::ALL.iter().copied().find(|choice| Value::Word(choice.word()) == value)
            }
        }
    )*};
}

pub(super) use {choices, resolved, settings};
