//! Lists tokens that start with a provider's prefix.

use super::{Kind, Rule};

const ALPHANUMERIC: &str = r"[A-Za-z0-9]{20,}";
const URL_SAFE: &str = r"[\w-]{20,}";
const DOTTED: &str = r"[\w-]{20,}(?:\.[\w-]+)*";
const BASE64: &str = r"[\w+/-]{30,}=*";
const HEX: &str = r"[0-9a-fA-F]{32,}";

type Prefixes = &'static [&'static str];

const fn token(keywords: Prefixes, pattern: &'static str, sample: &'static str) -> Rule {
    Rule { kind: Kind::Prefixed, keywords, pattern, sample }
}

const fn weak(keywords: Prefixes, pattern: &'static str, sample: &'static str) -> Rule {
    Rule { kind: Kind::WeaklyPrefixed, keywords, pattern, sample }
}

/// The rules for those tokens.
pub const RULES: &[Rule] = &[
    // GitHub
    token(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"[A-Za-z0-9]{16,}", "{a36}"),
    token(&["github_pat_"], r"[A-Za-z0-9]{16}\w*", "{a22}_{a59}"),
    // GitLab
    token(
        &[
            "glpat-",
            "gldt-",
            "glrt-",
            "glptt-",
            "glcbt-",
            "glft-",
            "glffct-",
            "glimt-",
            "gloas-",
            "glsoat-",
            "glagent-",
            "GR1348941",
        ],
        DOTTED,
        "{a20}",
    ),
    // Anthropic, OpenAI, OpenRouter, and the many that copy `sk-`
    token(
        &["sk-ant-", "sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-v1-"],
        URL_SAFE,
        "api03-{a93}AA",
    ),
    weak(&["sk-"], URL_SAFE, "{a48}"),
    // Groq, xAI, Perplexity, Replicate, Hugging Face, NVIDIA, Pinecone, LangSmith, Tavily
    weak(
        &["gsk_", "xai-", "pplx-", "r8_", "hf_", "api_org_", "nvapi-", "pcsk_", "lsv2_", "tvly-"],
        URL_SAFE,
        "{a40}",
    ),
    // AWS access keys and Bedrock keys; Alibaba Cloud
    token(&["AKIA"], r"[A-Z0-9]{16,}", "{u16}"),
    token(&["ASIA", "ABIA", "ACCA"], r"[A-Z2-7]{16}\b", "{u16}"),
    weak(&["ABSK", "bedrock-api-key-"], BASE64, "{a110}=="),
    weak(&["LTAI"], r"[A-Za-z0-9]{16,}", "{a20}"),
    // Google
    token(&["AIza"], r"[\w-]{30,}", "{a35}"),
    token(&["GOCSPX-", "ya29."], DOTTED, "{a28}"),
    weak(&["1//0"], r"[\w-]{40,}", "{a60}"),
    // Slack
    token(
        &[
            "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxo-", "xoxc-", "xoxd-", "xoxe-",
            "xoxe.", "xapp-",
        ],
        r"(?:xox.-)?[0-9][\w-]{10,}|[\w%+/-]{32,}",
        "1234567890-{a24}",
    ),
    // Stripe
    token(
        &["sk_live_", "sk_test_", "sk_prod_", "rk_live_", "rk_test_", "rk_prod_", "whsec_"],
        r"[A-Za-z0-9]{12,}",
        "{a24}",
    ),
    // Square, Shopify, EasyPost, Flutterwave, Shippo, Duffel
    token(
        &[
            "sq0atp-",
            "sq0csp-",
            "shpat_",
            "shpca_",
            "shppa_",
            "shpss_",
            "FLWSECK-",
            "FLWSECK_TEST-",
            "shippo_live_",
            "shippo_test_",
            "duffel_live_",
            "duffel_test_",
        ],
        URL_SAFE,
        "{h32}",
    ),
    weak(&["EZAK", "EZTK"], r"[A-Za-z0-9]{50,}", "{a54}"),
    // npm, PyPI, RubyGems, crates.io, Clojars, NuGet, Docker, Artifactory
    token(&["npm_"], r"[A-Za-z0-9]{30,}", "{a36}"),
    token(&["pypi-AgE", "dckr_pat_", "dckr_oat_"], URL_SAFE, "{a60}"),
    token(&["rubygems_", "CLOJARS_"], HEX, "{h60}"),
    weak(&["cio"], r"[A-Za-z0-9]{32}\b", "{a32}"),
    weak(&["oy2", "AKCp", "cmVmd"], r"[A-Za-z0-9]{43,}", "{a69}"),
    // SendGrid, Twilio, Mailgun, Brevo
    token(&["SG."], r"[\w-]{16,}\.[\w-]{16,}", "{a22}.{a43}"),
    weak(&["SK"], r"[0-9a-fA-F]{32}\b", "{h32}"),
    weak(&["key-"], r"[0-9a-f]{32}\b", "{h32}"),
    token(&["xkeysib-", "xsmtpsib-"], URL_SAFE, "{h64}-{a16}"),
    // DigitalOcean, Databricks, Supabase, Pulumi, Sourcegraph
    token(&["dop_v1_", "doo_v1_", "dor_v1_"], HEX, "{h64}"),
    weak(
        &["dapi", "sbp_", "pul-", "sgp_"],
        r"(?:[0-9a-f]{16}_|local_)?[0-9a-f]{32,}(?:-\d)?",
        "{h40}",
    ),
    // Vault, Doppler, 1Password, age
    weak(&["hvs.", "hvb.", "hvr."], URL_SAFE, "{a90}"),
    token(
        &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."],
        r"(?:[\w-]{1,35}\.)?[A-Za-z0-9]{30,}",
        "{a43}",
    ),
    token(&["ops_eyJ"], BASE64, "{a250}"),
    token(&["AGE-SECRET-KEY-1"], ALPHANUMERIC, "{u58}"),
    // Heroku, Fly.io, Netlify, PlanetScale, Tailscale, Cloudflare, Supabase, Neon
    weak(
        &["HRKU-", "fo1_", "nfp_", "tskey-", "v1.0-", "sb_secret_", "napi_"],
        r"[\w-]{30,}",
        "{a43}",
    ),
    weak(&["fm1a_", "fm1r_", "fm2_"], BASE64, "{a100}"),
    token(&["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], DOTTED, "{a43}"),
    // Grafana, Sentry, New Relic, Dynatrace, Sonar
    weak(&["glc_", "glsa_", "eyJrIjoi", "sntrys_", "sntryu_"], BASE64, "{a64}"),
    token(&["NRAK-", "NRII-", "NRJS-"], r"[\w-]{19,}", "{u27}"),
    token(&["dt0c01."], DOTTED, "{u24}.{u64}"),
    weak(&["squ_", "sqp_", "sqa_"], HEX, "{h40}"),
    // Atlassian, Linear, Notion, Postman, Figma, Typeform, Frame.io, Prefect, ReadMe, Adobe,
    // Buildkite, CircleCI, Infracost
    weak(&["ATATT3", "ATCTT3"], r"[\w=-]{40,}", "{a180}={u8}"),
    weak(
        &[
            "lin_api_", "ntn_", "PMAK-", "figd_", "tfp_", "fio-u-", "pnu_", "rdme_", "p8e-",
            "bkua_", "CCIPAT_",
        ],
        r"[\w-]{30,}",
        "{a44}",
    ),
    weak(&["secret_"], r"[A-Za-z0-9]{43}\b", "{a43}"),
    weak(&["ico-"], r"[A-Za-z0-9]{32}\b", "{a32}"),
    // Facebook, Square, Mapbox
    weak(&["EAAM", "EAAC", "EAAA"], r"[\w-]{56,}", "{a100}"),
    token(&["sk.eyJ"], DOTTED, "{a60}.{a22}"),
    // JSON Web Tokens, signed or encrypted
    token(&["eyJ"], r"[\w-]{8,}=*\.\.?[\w-]{8,}=*(?:\.[\w-]+=*)*", "{a17}.eyJ{a40}.{a43}"),
];
