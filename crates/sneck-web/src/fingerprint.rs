/// Tells one text from another.
pub fn fingerprint(text: &str) -> String {
    hex::encode(sneck_log::merkle::leaf_hash(text))
}
