//! The broad kinds of work that agents are filed under.

use crate::model::word_enum;

word_enum! {
    /// A broad kind of work. The registry files each agent under up to three, by what its card says.
    pub enum Category {
        Research, Software, Data, Agents, Finance, Crypto, Commerce, Productivity,
        Security, Legal, Language, Media, Travel, Living, Learning, Games,
    }
}

impl Category {
    /// Returns its name for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::Research => "Search and research",
            Self::Software => "Software",
            Self::Data => "Data and analytics",
            Self::Agents => "AI and agent networks",
            Self::Finance => "Money and finance",
            Self::Crypto => "Crypto",
            Self::Commerce => "Commerce and marketing",
            Self::Productivity => "Productivity",
            Self::Security => "Security and trust",
            Self::Legal => "Law and government",
            Self::Language => "Writing and language",
            Self::Media => "Images, audio and video",
            Self::Travel => "Travel and weather",
            Self::Living => "Health and home",
            Self::Learning => "Learning and careers",
            Self::Games => "Games and leisure",
        }
    }
}
