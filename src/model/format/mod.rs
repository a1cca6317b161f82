//! The served JSON as a document, and the one description of a card's members.
