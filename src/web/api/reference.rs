//! The OpenAPI document, its browsable form at `/docs`, and the answer to a route not in it.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpRequest, HttpResponse, web};
use utoipa::OpenApi as _;
use utoipa::openapi::path::{Operation, PathItem};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{
    Content, ObjectBuilder, OpenApi, Ref, RefOr, ResponseBuilder, Schema, Server,
};
use utoipa_swagger_ui::{Config, SwaggerUi};

use crate::registry::{Error, Settings};
use crate::web::prefix::prefix_of;
use crate::web::problem::{PROBLEM_JSON, Problem};
use crate::web::refusal::refuse;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "agentdex",
        description = "Find A2A agents by their skills, and see what is known about them. \
            All text from a card is its publisher's and untrusted. Every GET has an ETag. Callers with \
            no credential have a rate limit, which the RateLimit headers show.",
    ),
    tags(
        (name = "search", description = "Find agents and skills, and choose whom to call."),
        (name = "agents", description = "One listing, its history, and the change feed."),
        (name = "events", description = "What happened to agents, by polling or by webhook."),
        (name = "publish", description = "Register or check a card."),
        (name = "console", description = "Call a listed agent through the registry."),
        (name = "ownership", description = "Prove control of an origin, and manage its listings."),
        (name = "admin", description = "For the operator."),
    ),
    components(schemas(Problem))
)]
struct Frame;

/// Serves the document that `routes` collected, completed with what all operations share.
pub fn reference(config: &mut web::ServiceConfig, routes: OpenApi, settings: &Settings) {
    let mut document = Frame::openapi().merge_from(routes);
    document.info.contact = None;
    let prefix = prefix_of(settings);
    document.servers = (!prefix.is_empty()).then(|| vec![Server::new(prefix)]);

    let bearer = HttpBuilder::new()
        .scheme(HttpAuthScheme::Bearer)
        .description(Some("The admin token, an API key, or a JWT from a trusted issuer."));
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("bearer", SecurityScheme::Http(bearer.build()));
    if let Some(scheme) = components.schemas.get_mut("SecurityScheme") {
        merge_alternatives(scheme);
    }
    let with_token = SecurityRequirement::new("bearer", [""; 0]);
    document.security = Some(if settings.private {
        vec![with_token]
    } else {
        vec![SecurityRequirement::default(), with_token]
    });
    for (_, operation) in document.paths.paths.values_mut().flat_map(operations) {
        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
        let refusal = ResponseBuilder::new()
            .description("A refusal or a failure.")
            .content(PROBLEM_JSON, problem);
        operation.responses.responses.insert("default".to_owned(), refusal.build().into());
    }

    let page = Config::from(format!("{prefix}/openapi.json"));
    let browser =
        SwaggerUi::new("/docs/{_:.*}").config(page.use_base_layout().validator_url("none"));
    config
        .app_data(web::Data::new(document))
        .route(
            "/openapi.json",
            web::get().to(async |document: web::Data<OpenApi>| web::Json(document.into_inner())),
        )
        .route("/docs", web::get().to(reference_page))
        .service(browser);
}

/// Describes a choice of one-member objects as one object with optional members, as A2A itself
/// does. Client generators stumble over unnamed alternatives.
fn merge_alternatives(schema: &mut RefOr<Schema>) {
    let RefOr::T(Schema::OneOf(choice)) = schema else { return };
    let mut merged =
        ObjectBuilder::new().description(Some("Exactly one member is present.")).build();
    for alternative in &choice.items {
        if let RefOr::T(Schema::Object(object)) = alternative {
            merged.properties.extend(object.properties.clone());
        }
    }
    *schema = merged.into();
}

/// Swagger UI's own page has relative links, which need a final slash that people leave out.
async fn reference_page() -> web::Html {
    web::Html::new(
        r#"<!doctype html><html lang="en"><meta charset="utf-8"><title>agentdex API</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="/docs/favicon-32x32.png"><link rel="stylesheet" href="/docs/swagger-ui.css">
<div id="swagger-ui"></div><script src="/docs/swagger-ui-bundle.js"></script>
<script src="/docs/swagger-ui-standalone-preset.js"></script><script src="/docs/swagger-initializer.js"></script>"#,
    )
}

fn operations(item: &mut PathItem) -> impl Iterator<Item = (&'static str, &mut Operation)> {
    let all = [
        ("GET", &mut item.get),
        ("POST", &mut item.post),
        ("PUT", &mut item.put),
        ("PATCH", &mut item.patch),
        ("DELETE", &mut item.delete),
    ];
    all.into_iter().filter_map(|(method, operation)| Some((method, operation.as_mut()?)))
}

/// Answers 405 where the path is known under another method, and else 404.
pub async fn no_such_route(request: HttpRequest, document: web::Data<OpenApi>) -> HttpResponse {
    let Some(mut item) =
        request.match_pattern().and_then(|pattern| document.paths.paths.get(&pattern).cloned())
    else {
        return refuse(&request, &Error::NotFound);
    };
    let allowed = operations(&mut item).map(|(method, _)| method).collect::<Vec<_>>().join(", ");
    let problem =
        Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("This route takes {allowed}."));
    HttpResponse::MethodNotAllowed()
        .insert_header((header::ALLOW, allowed))
        .content_type(PROBLEM_JSON)
        .json(problem)
}
