use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

/// What a server's `WWW-Authenticate` asks for.
#[derive(Debug, Default, PartialEq)]
pub struct AuthChallenge {
    pub resource_metadata: Option<String>,
    pub scope: Option<String>,
    pub error: Option<String>,
}

impl AuthChallenge {
    pub fn read(headers: &HeaderMap) -> Self {
        let mut challenge = Self::default();
        for mut rest in headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|it| it.to_str().ok()) {
            while let Some((before, after)) = rest.split_once('=') {
                let value;
                (value, rest) = take_value(after.trim_start());
                let name = before.trim_end().rsplit([' ', ',']).next().unwrap_or_default();
                match name.to_ascii_lowercase().as_str() {
                    "resource_metadata" => challenge.resource_metadata = Some(value),
                    "scope" => challenge.scope = Some(value),
                    "error" => challenge.error = Some(value),
                    _ => {}
                }
            }
        }
        challenge
    }
}

fn take_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once([',', ' ']).unwrap_or((text, ""));
        return (value.to_owned(), rest);
    };
    let (mut value, mut characters) = (String::new(), quoted.chars());
    while let Some(character) = characters.next().filter(|character| *character != '"') {
        value.extend(if character == '\\' { characters.next() } else { Some(character) });
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_read_quoted_or_bare_and_not_from_inside_another() {
        let header = r#"Basic realm="a \" scope=no", Bearer Error=invalid_token,scope = "x y", resource_metadata="https://a.example/m?v=1""#;
        let challenge = AuthChallenge::read(
            &[(WWW_AUTHENTICATE, header.parse().unwrap())].into_iter().collect(),
        );
        assert_eq!(challenge.error.as_deref(), Some("invalid_token"));
        assert_eq!(challenge.scope.as_deref(), Some("x y"));
        assert_eq!(challenge.resource_metadata.as_deref(), Some("https://a.example/m?v=1"));
    }
}
