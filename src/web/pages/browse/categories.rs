//! Broad kinds of work. An agent is in each category that one of its skills' tags belongs to.

use super::results::Collection;
use crate::model::search::Filter;

/// A broad kind of work.
pub struct Category {
    pub slug: &'static str,
    pub name: &'static str,
    /// Parted by spaces.
    tags: &'static str,
}

impl Category {
    /// Returns the agents of this category, as a part of the catalog.
    pub fn collection(&self) -> Collection {
        let tags: Vec<&str> = self.tags.split_whitespace().collect();
        Collection::new(
            "Category",
            self.name,
            format!("/categories/{}", self.slug),
            Filter::Tag,
            &tags,
        )
    }
}

/// Every category, in the order shown.
pub const ALL: [Category; 12] = [
    Category {
        slug: "research",
        name: "Search and research",
        tags: "search research web-search knowledge citations sources science papers news rag \
            retrieval scraping wikipedia education reference fact-checking",
    },
    Category {
        slug: "software",
        name: "Software",
        tags: "code coding code-review programming developer developer-tools development devops \
            git github testing debugging deployment ci infrastructure cloud kubernetes sdk",
    },
    Category {
        slug: "data",
        name: "Data and analytics",
        tags: "data analytics analysis database sql statistics metrics charts reporting etl \
            extraction dataset monitoring",
    },
    Category {
        slug: "finance",
        name: "Money and finance",
        tags: "finance financial payments payment currency invoices invoice accounting banking \
            trading stocks tax billing market-data pricing insurance",
    },
    Category {
        slug: "crypto",
        name: "Crypto",
        tags: "crypto blockchain defi web3 bitcoin ethereum solana usdc x402 nft onchain wallet",
    },
    Category {
        slug: "language",
        name: "Writing and language",
        tags: "writing text translation translate language summarization summarisation summary \
            content editing nlp documents pdf",
    },
    Category {
        slug: "media",
        name: "Images, audio and video",
        tags: "image images image-generation video audio music speech voice design art photo ocr \
            media vision",
    },
    Category {
        slug: "security",
        name: "Security and trust",
        tags: "security trust compliance audit identity verification privacy risk fraud safety \
            reputation vulnerability legal governance",
    },
    Category {
        slug: "commerce",
        name: "Commerce and marketing",
        tags: "commerce ecommerce e-commerce shopping marketplace marketing sales seo crm orders \
            products retail shipping logistics advertising",
    },
    Category {
        slug: "productivity",
        name: "Productivity",
        tags: "productivity calendar scheduling email meetings tasks notes automation workflow \
            messaging support orchestration",
    },
    Category {
        slug: "travel",
        name: "Travel and weather",
        tags: "travel flights hotels itinerary booking maps weather transport tourism location \
            geocoding",
    },
    Category {
        slug: "living",
        name: "Health and home",
        tags: "healthcare medical fitness nutrition wellness food recipes cooking restaurants \
            smart-home real-estate",
    },
];
