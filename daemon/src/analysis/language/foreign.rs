//! Finds rules and objections in languages other than English, by the plainest cues alone.

use super::vocabulary::Words;

/// These say "always", "never", "from now on" or "stop doing", in languages with spaces.
const LASTING: &str = "siempre, nunca, jamás, a partir de ahora, de ahora en adelante, deja de, \
    dejemos de, sempre, a partir de agora, daqui em diante, d'ora in poi, non usare mai, mai più, \
    toujours, jamais, désormais, dorénavant, à partir de maintenant, arrête de, immer, niemals, nie, \
    ab jetzt, ab sofort, künftig, in zukunft, hör auf, altijd, nooit, voortaan, vanaf nu, alltid, \
    aldrig, zawsze, nigdy, od teraz, vždy, nikdy, odteď, всегда, никогда, впредь, отныне, \
    перестань, завжди, ніколи, دائما, أبدا, 항상, 절대, 절대로, 앞으로, 앞으로는, 이제부터";
/// The same in languages without spaces.
const LASTING_UNSPACED: &str =
    "以后 今后 从现在 始终 一律 永远不 绝不 不要再 每次都要 常に 必ず 今後 これからは 絶対に";
/// A sentence with one of these reports a fault, or says "still".
const TROUBLES: &str = "error, falla, fallan, erro, falha, errore, fallisce, erreur, échoue, plante, \
    toujours pas, fehler, fehl, immer noch, noch immer, noch nie, fout, błąd, chyba, ошибка, ошибку, \
    ошибкой, падает";
const TROUBLES_UNSPACED: &str = "报错 失败 崩溃 エラー 失敗 오류 실패";
const OBJECTIONS: &str = "nein, falsch, stattdessen, non, plutôt, não, mejor, nee, nej, нет, неверно, \
    ні, لا, 아니, 아니요, 아니야";
const OBJECTIONS_UNSPACED: &str = "不对 不行 不， 不要 不是 いや いいえ 違う 違います";

/// Returns whether a sentence says what is to hold for good.
pub fn states_rule(sentence: &str) -> bool {
    let words = Words::of(sentence);
    let has = |spaced, unspaced: &str| {
        words.has(spaced) || unspaced.split(' ').any(|cue| sentence.contains(cue))
    };
    !sentence.contains(['?', '？', '؟'])
        && has(LASTING, LASTING_UNSPACED)
        && !has(TROUBLES, TROUBLES_UNSPACED)
}

/// Returns whether a prompt opens by contradicting the agent.
pub fn objects(prompt: &str) -> bool {
    // The comma sets "non" apart from "non-empty".
    let opening = prompt.split([',', '.', '!', ':']).next().unwrap_or_default();
    let opening = Words::of(opening);
    (opening.iter().count() == 1 && opening.has(OBJECTIONS))
        || OBJECTIONS_UNSPACED.split(' ').any(|cue| prompt.starts_with(cue))
}

#[test]
fn rules_and_objections_are_told_from_reports_and_questions() {
    for (sentence, is_rule) in [
        ("Usa siempre pnpm en este repositorio", true),
        ("Ab jetzt bitte keine Klassen mehr", true),
        ("Никогда не правь миграции вручную", true),
        ("以后提交信息都用英文写", true),
        ("앞으로는 테스트를 먼저 작성해 주세요", true),
        ("El despliegue siempre falla", false),
        ("Der Test ist immer noch rot", false),
        ("Faut-il toujours relancer le serveur ?", false),
    ] {
        assert_eq!(states_rule(sentence), is_rule, "{sentence}");
    }
    assert!(
        objects("Nein, nimm ganze Cent") && objects("不对，用整数") && !objects("non-empty lists")
    );
}
