//! The middleware that handles each form once, and shows its answer at an address of its own.

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::http::{Method, StatusCode};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, HttpResponse};

use super::answer::{AnswerContent, FormAnswer, MayHaveActed, REPEAT_SUFFIX};
use super::page_forms::ANSWER_PARAMETER;
use super::{BROWSER_COOKIE, Fields, Outcome, PageForms, cookie, on_this_site};
use crate::model::{Clock, Credential, hash_of, random_token};
use crate::registry::{Error, FormAnswers, FormKey, Result, Settings};
use crate::web::input::Body;
use crate::web::pages::Refusal;
use crate::web::pages::context::PageContext;
use crate::web::pages::words::Tone;
use crate::web::problem::answer_to;
use crate::web::services::service;

/// The most that a cancelled form is filled with again. No question of the site's carries more.
const MAX_CANCELLED_BYTES: usize = 4096;

type Handled = actix_web::Result<ServiceResponse<BoxBody>>;

/// Handles a form, or draws a page with the answer that its address names.
pub async fn handle(request: ServiceRequest, next: Next<BoxBody>) -> Handled {
    let mut response = if request.method() == Method::POST {
        // A second click ends the first one's connection, which must not stop the work halfway.
        let task = actix_web::rt::spawn(Box::pin(take_form(request, next)));
        task.await.map_err(|error| Error::from(anyhow::Error::from(error)))??
    } else {
        draw_page(request, next).await?
    };
    let context = PageContext::of(response.request());
    let has_forms = PageForms::of(&context.request).drawn_id().is_some();
    // Back must not show forms that were sent. Every signed-in page has one, to sign out.
    if has_forms {
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    if has_forms && browser_secret(&context.request).is_none() {
        let secret = cookie(&context.settings, BROWSER_COOKIE, random_token(40));
        response.response_mut().add_cookie(&secret)?;
    }
    Ok(response)
}

async fn draw_page(request: ServiceRequest, next: Next<BoxBody>) -> Handled {
    let name = PageContext::of(request.request()).parameter(ANSWER_PARAMETER);
    let id = name.strip_suffix(REPEAT_SUFFIX).unwrap_or(&name).to_owned();
    if !FormKey::is_id(&id) {
        return next.call(request).await;
    }
    let key = FormKey { id, secret: browser_secret(request.request()).unwrap_or_default() };
    let answer = match Box::pin(kept_answer(request.request(), &key)).await {
        Ok(answer) if key.id == name => answer,
        Ok(answer) => answer.map(FormAnswer::repeated),
        Err(error) => return Ok(request.error_response(Refusal(error))),
    };
    let status = answer.as_ref().map_or(StatusCode::OK, FormAnswer::status_code);
    let outcome = match answer {
        Some(FormAnswer { content: AnswerContent::Outcome(outcome), .. }) => *outcome,
        Some(page) => {
            let page = page.without_cookies().show(request.request());
            return Ok(request.into_response(page));
        }
        None => Outcome::new(Tone::Info, "The answer to that form is no longer kept."),
    };
    PageForms::start(request.request(), Some(outcome));
    let mut response = next.call(request).await?;
    if response.status().is_success() {
        *response.response_mut().status_mut() = status;
    }
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// A form that has arrived.
struct SentForm {
    fields: Fields,
    /// None for a request that came from none of the site's pages.
    key: Option<FormKey>,
    /// The page that it was on.
    page: String,
    /// The sender can come back for the answer, because it keeps cookies.
    can_return: bool,
    /// Why its sender may not use the site at all.
    barred: Option<Error>,
    /// Its sender was signed in when the page was drawn, and no longer is.
    is_signed_out: bool,
}

impl SentForm {
    fn read(request: &HttpRequest, body: &[u8]) -> Self {
        let (context, path) = (PageContext::of(request), request.path());
        // Most requests with large bodies come from no page, and need not be parsed twice.
        let has_id = body.split(|&byte| byte == b'&').any(|pair| pair.starts_with(b"_form="));
        let mut fields = if has_id { Fields::parse(body) } else { Fields::default() };
        // The fields may be kept to fill the form again, and a credential for an agent is never stored.
        fields.0.retain(|(name, _)| !name.starts_with("credential"));
        let secret = browser_secret(request);
        let key = has_id.then(|| {
            let form = format!("{path} {:?} {}", holder(request), hash_of(body));
            // The id in the form is random, so its hash is a secret of the sender's too.
            let secret = secret.clone().unwrap_or_else(|| hash_of(format!("secret of {form}")));
            FormKey { id: hash_of(&form)[..FormKey::ID_LENGTH].to_owned(), secret }
        });
        let needs_session = !["/sign-in", "/sign-out"].iter().any(|own| path.starts_with(own));
        let barred = context.settings.permissions().require_reader(&context.principal).err();
        Self {
            page: on_this_site(fields.one("_page")).unwrap_or(path).to_owned(),
            can_return: secret.is_some(),
            barred: barred.filter(|_| needs_session),
            is_signed_out: needs_session
                && !fields.one("_session").is_empty()
                && context.principal.scope().is_none(),
            key,
            fields,
        }
    }

    /// Returns the outcome of a form that is not to reach its handler.
    fn held_back(&self) -> Option<Outcome> {
        let (outcome, most) = if self.is_cancelled() {
            (Outcome::new(Tone::Info, "Nothing was done."), MAX_CANCELLED_BYTES)
        } else if self.is_signed_out {
            let text = "Your session had ended, so nothing was done. Send the form again.";
            (Outcome::warning(text), usize::MAX)
        } else {
            return None;
        };
        let size: usize = self.fields.0.iter().map(|(name, value)| name.len() + value.len()).sum();
        let typed = if size <= most { self.fields.clone() } else { Fields::default() };
        Some(Outcome { typed, ..outcome })
    }

    fn is_cancelled(&self) -> bool {
        self.fields.has("_choice", "cancel")
    }

    /// Answers with the way to a kept answer, by way of signing in if that is needed.
    fn lead_to(&self, answer: FormAnswer, key: &FormKey, request: &HttpRequest) -> HttpResponse {
        let address = answer.address(&key.id);
        if self.is_signed_out {
            let query = serde_urlencoded::to_string([("next", address)]).expect("plain text");
            let mut response = answer.redirect(&format!("/sign-in?{query}"));
            // Signing out in another tab has removed this cookie too.
            let secret = cookie(&service::<Settings>(request), BROWSER_COOKIE, key.secret.clone());
            if !self.can_return {
                response.add_cookie(&secret).expect("a hash is a valid cookie");
            }
            response
        } else if self.can_return {
            answer.redirect(&address)
        } else {
            answer.show(request)
        }
    }
}

async fn take_form(mut request: ServiceRequest, next: Next<BoxBody>) -> Handled {
    let Body(body) = request.extract::<Body>().await?;
    let mut form = SentForm::read(request.request(), &body);
    request.set_payload(body.into());
    let held_back = form.held_back();
    if let Some(error) = form.barred.take().filter(|_| !form.is_signed_out) {
        return Ok(request.error_response(Refusal(error)));
    }
    if let Some(key) = &form.key {
        match earlier_answer(request.request(), key).await {
            Ok(None) => {}
            Ok(Some(answer)) => {
                let response = form.lead_to(answer.repeated(), key, request.request());
                return Ok(request.into_response(response));
            }
            Err(error) => return Ok(request.error_response(Refusal(error))),
        }
    }
    let (request, response) = match held_back {
        Some(outcome) => (request.into_parts().0, outcome.into_response()),
        None => next.call(request).await?.into_parts(),
    };
    let response = finish(&request, &form, response).await;
    Ok(ServiceResponse::new(request, response))
}

/// Returns the answer to an earlier copy of the form, or none if this copy is to be handled.
async fn earlier_answer(request: &HttpRequest, key: &FormKey) -> Result<Option<FormAnswer>> {
    let principal = PageContext::of(request).principal;
    if service::<FormAnswers>(request).begin(&principal, key).await? {
        return Ok(None);
    }
    let lost = "This form was sent already, and its answer cannot be shown again.";
    kept_answer(request, key).await?.map(Some).ok_or_else(|| Error::Conflict(lost.to_owned()))
}

/// Keeps a handler's answer, and leads the browser to it. One that cannot be kept is given in place.
async fn finish(request: &HttpRequest, form: &SentForm, response: HttpResponse) -> HttpResponse {
    let may_have_acted = response.extensions().contains::<MayHaveActed>();
    let refusal = response.error().and_then(|error| error.as_error());
    let refused = refusal.filter(|_| form.key.is_some()).map(|Refusal(error)| {
        // This logs the cause of an internal error.
        answer_to(error);
        Outcome::refused(error, form.fields.clone())
    });
    let outcome = refused.or_else(|| response.extensions().get().cloned());
    let mut answer = match outcome {
        Some(outcome) => {
            let at = Some(service::<Clock>(request).now());
            FormAnswer::of_outcome(Outcome { at, ..outcome }, &form.page)
        }
        None if form.key.is_some() => FormAnswer::of_response(request, response),
        None => return response,
    };
    let Some(key) = &form.key else { return answer.show(request) };
    answer.holder = holder(request);
    // A visitor with no cookie is answered in place, and only the fact of the form is kept.
    let is_wanted = form.can_return || form.is_signed_out || answer.holder.is_some();
    let json = is_wanted.then(|| serde_json::to_vec(&answer).expect("plain data"));
    let did_nothing =
        answer.status >= 400 && !may_have_acted || form.is_cancelled() || form.is_signed_out;
    let answers = service::<FormAnswers>(request);
    match answers.finish(key, json.as_deref(), did_nothing, answer.lifetime).await {
        Ok(true) => form.lead_to(answer, key, request),
        Ok(false) | Err(_) => answer.show(request),
    }
}

async fn kept_answer(request: &HttpRequest, key: &FormKey) -> Result<Option<FormAnswer>> {
    let json = service::<FormAnswers>(request).get(key).await?;
    let answer = json.and_then(|json| serde_json::from_slice::<FormAnswer>(&json).ok());
    Ok(answer.filter(|answer| answer.holder.is_none() || answer.holder == holder(request)))
}

fn holder(request: &HttpRequest) -> Option<String> {
    PageContext::of(request).principal.credentials.first().map(Credential::name)
}

fn browser_secret(request: &HttpRequest) -> Option<String> {
    request.cookie(BROWSER_COOKIE).map(|cookie| cookie.value().to_owned())
}
