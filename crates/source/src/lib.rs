//! Users' files, read as kubectl reads them, with a position for every value.
