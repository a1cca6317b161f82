//! A browser with no script: it keeps cookies, follows redirects, and sends the forms that it is shown.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use regex::Regex;

use super::{submit, unescaped};
use crate::support::{ADMIN_TOKEN, Response, User};

/// A form as it is sent.
pub struct FilledForm {
    pub path: String,
    pub fields: Vec<(String, String)>,
}

pub struct Browser {
    /// The node that it talks to, which a test may change as a load balancer would.
    pub node: User,
    pub cookies: Mutex<BTreeMap<String, String>>,
    /// The address of the page that it shows.
    pub address: Mutex<String>,
}

impl Browser {
    pub fn on(node: &User) -> Self {
        Self { node: node.clone(), cookies: Mutex::default(), address: Mutex::default() }
    }

    pub async fn of_operator(node: &User) -> Self {
        let browser = Self::on(node);
        browser.sign_in(&browser.open("/sign-in").await, ADMIN_TOKEN).await;
        browser
    }

    pub async fn sign_in(&self, page: &Response, token: &str) -> Response {
        self.press(page, "Sign in", &[("token", token)]).await
    }

    pub async fn open(&self, path: &str) -> Response {
        path.clone_into(&mut self.address.lock());
        let answer = self.user().get(path).await;
        self.follow(answer).await
    }

    pub async fn reload(&self) -> Response {
        let address = self.address.lock().clone();
        self.open(&address).await
    }

    /// Types into the first form that has this button, and presses it.
    pub async fn press(&self, page: &Response, button: &str, typed: &[(&str, &str)]) -> Response {
        self.send(&page.form(button, typed)).await
    }

    pub async fn send(&self, form: &FilledForm) -> Response {
        let fields: Vec<_> = form.fields.iter().map(|(name, value)| (&**name, &**value)).collect();
        self.follow(submit(&self.user(), &form.path, &fields).await).await
    }

    async fn follow(&self, answer: Response) -> Response {
        for cookie in answer.headers.get_all("set-cookie") {
            let pair = cookie.to_str().unwrap().split(';').next().unwrap();
            let (name, value) = pair.split_once('=').unwrap();
            self.cookies.lock().insert(name.to_owned(), value.to_owned());
        }
        self.cookies.lock().retain(|_, value| !value.is_empty());
        if answer.status == 303 {
            Box::pin(self.open(answer.header("location"))).await
        } else {
            answer
        }
    }

    fn user(&self) -> User {
        let cookies = self.cookies.lock().clone().into_iter();
        let pairs: Vec<_> = cookies.map(|(name, value)| format!("{name}={value}")).collect();
        self.node.with_header("cookie", &pairs.join("; "))
    }
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let value = tag.split_once(&format!(" {name}=\""))?.1;
    Some(unescaped(value.split('"').next()?))
}

impl Response {
    /// Returns what pressing the first button with this label sends, with `typed` in place of the
    /// fields of the same names.
    #[track_caller]
    pub fn form(&self, button: &str, typed: &[(&str, &str)]) -> FilledForm {
        let ending = format!(">{button}</button>");
        let mut forms = self.text.split("<form").filter_map(|rest| rest.split_once("</form>"));
        let form = forms.find(|(form, _)| form.contains(&ending));
        let form = form.unwrap_or_else(|| panic!("no button {button} in {}", self.words())).0;
        let pressed = form.split(&ending).next().unwrap().rsplit("<button").next().unwrap();
        let inputs = Regex::new("<input[^>]*>").unwrap();
        let is_sent = |tag: &&str| {
            !matches!(attribute(tag, "type").as_deref(), Some("checkbox" | "radio"))
                || tag.contains(" checked")
        };
        let tags = inputs.find_iter(form).map(|tag| tag.as_str()).filter(is_sent).chain([pressed]);
        let shown = tags.filter_map(|tag| {
            Some((attribute(tag, "name")?, attribute(tag, "value").unwrap_or_default()))
        });
        let mut fields: Vec<_> =
            shown.filter(|(name, _)| typed.iter().all(|(new, _)| new != name)).collect();
        fields.extend(typed.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
        FilledForm { path: attribute(form, "action").unwrap(), fields }
    }
}
