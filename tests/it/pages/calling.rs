//! The snippets and the console's form, for each way in which a card asks for credentials.
