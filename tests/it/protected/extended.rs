//! Extended cards, whose extra skills are for the listing's team alone.
