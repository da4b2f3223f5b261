//! Lists tokens that start with a provider's prefix.

use super::{Kind, Rule, looks_generated};
use crate::value;

const ALPHANUMERIC: &str = r"[A-Za-z0-9]{20,}";
const URL_SAFE: &str = r"[\w-]{20,}";
const DOTTED: &str = r"[\w-]{20,}(?:\.[\w-]+)*";
const BASE64: &str = r"[\w+/-]{30,}=*";
const PADDED: &str = r"[\w=-]{20,}";
const HEX: &str = r"[0-9a-fA-F]{32,}";

type Prefixes = &'static [&'static str];

const fn token(keywords: Prefixes, pattern: &'static str, sample: &'static str) -> Rule {
    Rule { kind: Kind::Prefixed, keywords, needs: "", pattern, sample }
}

const fn weak(keywords: Prefixes, pattern: &'static str, sample: &'static str) -> Rule {
    Rule {
        kind: Kind::WeaklyPrefixed { accepts: looks_generated },
        keywords,
        needs: "",
        pattern,
        sample,
    }
}

/// Makes a rule for a prefix that says so little that the token itself must look random.
const fn faint(keywords: Prefixes, pattern: &'static str, sample: &'static str) -> Rule {
    let kind = Kind::WeaklyPrefixed { accepts: value::looks_random };
    Rule { kind, keywords, needs: "", pattern, sample }
}

/// The rules for those tokens.
pub const RULES: &[Rule] = &[
    // GitHub
    token(&["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], r"[A-Za-z0-9]{16,}", "{a36}"),
    token(&["github_pat_"], r"[A-Za-z0-9]{16}\w*|\w{82,}", "{a22}_{a59}"),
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
    token(&["A3T"], r"[A-Z0-9][A-Z2-7]{16}\b", "{u17}"),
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
        r"(?:xox.-)?[0-9][\w-]{9,}|[\w%+/-]{32,}|[A-Za-z0-9]{8,}",
        "1234567890-{a24}",
    ),
    // Stripe
    token(
        &["sk_live_", "sk_test_", "sk_prod_", "rk_live_", "rk_test_", "rk_prod_", "whsec_"],
        r"[A-Za-z0-9]{10,}",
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
            "shippo_live_",
            "shippo_test_",
        ],
        URL_SAFE,
        "{h32}",
    ),
    token(
        &["FLWSECK-", "FLWSECK_TEST-", "FLWPUBK-", "FLWPUBK_TEST-"],
        r"[A-Za-z0-9]{12}[\w-]*",
        "{h32}-X",
    ),
    token(&["duffel_live_", "duffel_test_"], PADDED, "{a43}"),
    weak(&["EZAK", "EZTK"], r"[A-Za-z0-9]{50,}", "{a54}"),
    // npm, PyPI, RubyGems, crates.io, Clojars, NuGet, Docker, Artifactory
    token(&["npm_"], r"[A-Za-z0-9]{30,}", "{a36}"),
    token(&["pypi-AgE", "dckr_pat_", "dckr_oat_"], URL_SAFE, "{a60}"),
    token(&["rubygems_"], HEX, "{h48}"),
    token(&["CLOJARS_"], r"[A-Za-z0-9]{32,}", "{a60}"),
    weak(&["cio"], r"[A-Za-z0-9]{32}\b", "{a32}"),
    weak(&["oy2", "AKCp", "cmVmd"], r"[A-Za-z0-9]{43,}", "{a69}"),
    // SendGrid, Twilio, Mailgun, Brevo
    token(&["SG."], r"[\w-]{16,}\.[\w-]{16,}", "{a22}.{a43}"),
    weak(&["SK"], r"[0-9a-fA-F]{32}\b", "{h32}"),
    weak(&["key-", "pubkey-"], r"[0-9a-f]{32}\b", "{h32}"),
    token(&["xkeysib-", "xsmtpsib-"], URL_SAFE, "{h64}-{a16}"),
    // DigitalOcean, Databricks, Supabase, Pulumi, Sourcegraph
    token(&["dop_v1_", "doo_v1_", "dor_v1_"], HEX, "{h64}"),
    weak(
        &["dapi", "sbp_", "pul-", "sgp_"],
        r"(?:[0-9a-fA-F]{16}_|local_)?[0-9a-fA-F]{32,}(?:-\d)?",
        "{h40}",
    ),
    // Vault, Doppler, 1Password, age
    weak(&["hvs.", "hvb.", "hvr."], URL_SAFE, "{a90}"),
    token(
        &["dp.pt.", "dp.st.", "dp.sa.", "dp.ct."],
        r"(?:[\w-]{1,35}\.)?[A-Za-z0-9]{30,}",
        "{a43}",
    ),
    faint(&["s."], r"[A-Za-z0-9]{24}\b", "{a24}"),
    token(
        &["A3-"],
        r"[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}\b",
        "{u6}-{u6}-{u5}-{u5}-{u5}-{u5}",
    ),
    token(&["ops_eyJ"], BASE64, "{a250}"),
    token(&["AGE-SECRET-KEY-1", "AGE-SECRET-KEY-PQ-1"], ALPHANUMERIC, "{u58}"),
    // Heroku, Fly.io, Netlify, PlanetScale, Tailscale, Cloudflare, Supabase, Neon
    weak(
        &["HRKU-", "fo1_", "nfp_", "tskey-", "v1.0-", "sb_secret_", "napi_"],
        r"[\w-]{30,}",
        "{a43}",
    ),
    weak(&["fm1a_", "fm1r_", "fm2_"], BASE64, "{a100}"),
    token(&["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], r"[\w=.-]{19,}[\w=-]", "{a43}"),
    // Grafana, Sentry, New Relic, Dynatrace, Sonar
    weak(&["glc_", "glsa_", "eyJrIjoi", "sntryu_"], BASE64, "{a64}"),
    token(&["sntrys_"], r"[\w+/=]{30,}", "{a90}==_{a43}"),
    token(&["NRAK-", "NRII-", "NRJS-"], r"[\w-]{19,}", "{u27}"),
    token(&["dt0c01."], DOTTED, "{u24}.{u64}"),
    weak(&["squ_", "sqp_", "sqa_"], HEX, "{h40}"),
    // Atlassian, Linear, Notion, Postman, Figma, Typeform, Frame.io, Prefect, ReadMe, Adobe,
    // Buildkite, CircleCI, Infracost
    weak(&["ATATT3", "ATCTT3"], r"[\w=-]{40,}", "{a180}={u8}"),
    weak(
        &["lin_api_", "ntn_", "PMAK-", "figd_", "pnu_", "rdme_", "p8e-", "bkua_", "CCIPAT_"],
        r"[\w-]{30,}",
        "{a44}",
    ),
    weak(&["tfp_", "fio-u-"], r"[\w=.-]{40,}[\w=-]", "{a44}_{a14}"),
    weak(&["secret_"], r"[A-Za-z0-9]{43}\b", "{a43}"),
    weak(&["ico-"], r"[A-Za-z0-9]{32}\b", "{a32}"),
    // Facebook, Square, Mapbox
    weak(&["EAAM", "EAAC", "EAAA"], r"[\w-]{56,}", "{a100}"),
    token(&["sk.eyJ"], DOTTED, "{a60}.{a22}"),
    // Airtable, Harness, Octopus Deploy, ClickHouse Cloud, Scalingo, SettleMint, 42
    weak(&["pat"], r"[A-Za-z0-9]{14}\.[0-9a-f]{64}", "{a14}.{h64}"),
    weak(&["pat.", "sat."], r"[\w-]{22}\.\w{24}\.\w{20,}", "{a22}.{a24}.{a20}"),
    faint(&["API-"], r"[A-Z0-9]{25,}\b", "{u26}"),
    weak(&["4b1d"], r"[A-Za-z0-9]{38}\b", "{a38}"),
    weak(&["tk-us-"], r"[\w-]{40,}", "{a48}"),
    token(&["sm_pat_", "sm_aat_", "sm_sat_"], r"[A-Za-z0-9]{16,}", "{a16}"),
    token(&["s-s4t2ud-", "s-s4t2af-"], HEX, "{h64}"),
    // Plaid, GoCardless, Lob, Beamer, Defined Networking
    token(
        &["access-sandbox-", "access-development-", "access-production-"],
        r"[0-9a-f]{8}-[0-9a-f-]{27}",
        "{h8}-{h4}-{h4}-{h4}-{h12}",
    ),
    faint(&["live_"], r"[\w=-]{40,}", "{a40}"),
    weak(&["live_", "test_"], r"(?:[0-9a-f]{35}|pub_[0-9a-f]{31})\b", "{h35}"),
    faint(&["b_"], r"[\w+/-]{43}=|[\w=-]{44,}", "{a43}="),
    token(&["dnkey-"], PADDED, "{u26}-{u52}"),
    // Dropbox, X, Yandex Cloud
    weak(&["sl."], r"(?:u\.)?[\w=-]{130,}", "{a135}"),
    weak(
        &["AAAAAAAAAAAAAAAAAAAAA"],
        r"[A-Za-z0-9]{2,12}AAAAA[A-Za-z0-9%]{20,}%3D[A-Za-z0-9%]{30,}",
        "{a6}AAAAAA{a30}%3D{a50}",
    ),
    weak(&["t1."], r"[\w-]+=*\.[\w-]{86,}=*", "{a60}.{a86}"),
    weak(&["AQVN"], r"[\w-]{35,}", "{a36}"),
    faint(&["YC"], r"[\w-]{38}\b", "{a38}"),
    // A JSON Web Token in base64
    weak(&["ZXlK"], r"[\w+/-]{44,}=*", "{a120}=="),
    // A private key's armour line in base64, as in Kubernetes files: plain, RSA, EC and OpenSSH
    token(
        &["LS0tLS1CRUdJTiB"],
        r"(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVE)[A-Za-z0-9+/]{30,}=*",
        "QUklWQVRF{a90}==",
    ),
    // JSON Web Tokens, signed or encrypted
    token(&["eyJ"], r"[\w-]{8,}=*\.\.?[\w-]{8,}=*(?:\.[\w-]+=*)*", "{a17}.eyJ{a40}.{a43}"),
];
