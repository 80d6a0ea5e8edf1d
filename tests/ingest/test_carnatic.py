"""The carnatic domain. The lyrics here are made up."""

import re
from pathlib import Path

import pytest

import kgwork

LATIN = {
    "pallavi": "rAma nAmamE jIvanamu",
    "anupallavi": "sOma sUrya lOcanamu",
    "charanam": "kAma janaka pAlayamAm",
}
INDIC = {
    "devanagari": {"पल्लवि": "राम नाममे जीवनमु", "अनुपल्लवि": "सोम सूर्य लोचनमु", "चरणम्": "काम जनक पालयमां"},
    "tamil": {"பல்லவி": "ராம நாமமே ஜீவனமு", "அனுபல்லவி": "ஸோம ஸூர்ய லோசனமு", "சரணம்": "காம ஜனக பாலயமாம்"},
    "telugu": {"పల్లవి": "రామ నామమే జీవనము", "అనుపల్లవి": "సోమ సూర్య లోచనము", "చరణం": "కామ జనక పాలయమాం"},
    "kannada": {"ಪಲ್ಲವಿ": "ರಾಮ ನಾಮಮೇ ಜೀವನಮು", "ಅನುಪಲ್ಲವಿ": "ಸೋಮ ಸೂರ್ಯ ಲೋಚನಮು", "ಚರಣ": "ಕಾಮ ಜನಕ ಪಾಲಯಮಾಂ"},
    "malayalam": {"പല്ലവി": "രാമ നാമമേ ജീവനമു", "അനുപല്ലവി": "സോമ സൂര്യ ലോചനമു", "ചരണം": "കാമ ജനക പാലയമാം"},
}
EVERY = {"latin": LATIN} | INDIC
TAMIL = list(INDIC["tamil"].values())


def lines_of(script):
    return [line for pair in EVERY[script].items() for line in pair]


def expected(*scripts):
    return {script: list(zip(LATIN, EVERY[script].values(), strict=True)) for script in scripts}


def extracted(*lines, name="song.txt", **options):
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return kgwork.extract(name, domain="carnatic", **options)


def lyrics(result):
    return {
        variant["script"]: [(s["type"], s["text"]) for s in variant["sections"]]
        for variant in result["variants"]
    }


def test_a_whole_blog_page():
    Path("names.csv").write_text(
        "name,type\nShankarabharanam,raga\nKalyani,raga\n"
        "Muthuswami Dikshitar,composer\nRamaswami Dikshitar,composer"
    )
    post = ["Meaning", "rAma nAmamE - rAgaM SankarAbharaNaM - tALaM Adi", "English", *lines_of("latin")]
    post += [
        "Gist",
        "His name is life.",
        "Meaning",
        "pallavi",
        "rAma - O Rama",
        "Notes: A late work.",
        "Back",
    ]
    for script in INDIC:
        post += [f"<b>{script.title()}</b>", "a A i I u U", *lines_of(script)]
        post += [f"{script.title()} - Word Division", *lines_of(script)[:1], f"{lines_of(script)[1]}-"]
    page = extracted(
        '<link rel="canonical" href="http://guru-guha.example.org/rama.html"><meta charset="utf-8">',
        '<div class="navbar">Pallavi index</div><h1>A blog</h1><div class="post">',
        '<h3 class="post-title">Dikshitar Kriti - Rama Namame</h3>',
        f"<div class='post-body entry-content'>{'<br>'.join(post)}</div>",
        '<div class="post-footer">Posted by me</div></div>',
        '<div class="comments"><p>Charanam</p><p>Thanks!</p></div>',
        '<div class="sidebar"><a>Tamil</a><a>பல்லவி</a></div>',
        name="post.html",
        names="names.csv",
    )
    assert (page["title"], lyrics(page)) == ("Dikshitar Kriti - Rama Namame", expected(*EVERY))
    metadata = page["metadata"]
    assert (metadata["gist"], metadata["meaning"], metadata["notes"]) == (
        "His name is life.",
        "pallavi\nrAma - O Rama",
        "A late work.",
    )
    assert [line for line in metadata["word_division"].split("\n") if "-" in line] == [
        f"{lines_of(s)[1]}-" for s in INDIC
    ]
    assert [
        (candidate["type"], candidate["mention"], candidate["name"])
        for candidate in page["resolution_candidates"]
    ] == [
        ("raga", "SankarAbharaNaM", "Shankarabharanam"),
        ("composer", "Dikshitar", "Muthuswami Dikshitar"),
    ]


@pytest.mark.parametrize(
    "labels",
    [
        ("PALLAVI:\n", "Anu Pallavi\n", "caraNam 2\n"),
        ("[PALLAVI]\n", "[ANUPALLAVI]\n", "[CHARANAM]\n"),
        ("- (Pallavi) ", "** anupallavi ** ", "• Caraṇam 1: "),
        ("P\n", "A.\n", "(Ch)\n"),
        ("P ", "A ", "C1 "),
        ("P: ", "A: ", "C: "),
        ("A song\nRaga: Kalyani\n", "anupallavi\n", "caran. am\n"),
    ],
)
def test_the_labels_in_their_many_spellings(labels):
    assert lyrics(extracted(*map("".join, zip(labels, LATIN.values(), strict=True)))) == expected("latin")


@pytest.mark.parametrize("script", INDIC)
def test_indic_letters_alone_or_with_a_full_stop(script):
    (p, a, c), texts = (label[0] for label in INDIC[script]), list(INDIC[script].values())
    assert lyrics(extracted(f"{p}. {texts[0]}", a, texts[1], f"{c}1. {texts[2]}")) == expected(script)


def test_words_that_only_look_like_labels_stay_in_the_lyric():
    lines = [
        "A rAmuni dayacE",
        "pallavinci nA manasu",
        "caraNamulanu nammiti",
        "artham teliyani",
        "Notes on a string",
        "Tamil nATTil",
    ]
    assert lyrics(extracted("Pallavi", *lines)) == {"latin": [("pallavi", "\n".join(lines))]}


def test_scripts_are_never_mixed_however_they_are_laid_out():
    interleaved = [
        line
        for (label, text), tamil in zip(LATIN.items(), TAMIL, strict=True)
        for line in (label, text, tamil)
    ]
    one_after_another = [*lines_of("latin"), *lines_of("tamil")[1:], "Typed by a friend."]
    under_latin_labels = [
        *lines_of("latin"),
        "Meaning",
        "Life.",
        *(line for pair in zip(LATIN, TAMIL, strict=True) for line in pair),
    ]
    for lines in interleaved, one_after_another, under_latin_labels:
        assert lyrics(extracted(*lines)) == expected("latin", "tamil")


def test_madhyama_kala_and_ragamalika_marks_are_parts_of_their_section():
    lines = [
        "Pallavi",
        "SrI rAgaM",
        "one",
        "(madhyama kAla sAhityam)",
        "two",
        "samashTi caraNam",
        "vilOma - gauLa rAgaM",
    ]
    lines += ["three", "[SOLKATTU_SWARA]", "four", "[MADHYAMA_KALA]", "five", "svara sAhitya", "six"]
    (variant,) = extracted(*lines)["variants"]
    assert [
        (s["type"], [(p["type"], s["text"][p["start"] :].split("\n")[0], p.get("name")) for p in s["parts"]])
        for s in variant["sections"]
    ] == [
        ("pallavi", [("raga", "SrI rAgaM", "SrI"), ("madhyama_kala", "two", None)]),
        ("samashti_charanam", [("viloma", "vilOma - gauLa rAgaM", "gauLa"), ("madhyama_kala", "five", None)]),
        ("swara_sahitya", []),
    ]
    assert variant["sections"][1]["text"].endswith("three\nfour\nfive")


def test_repeats_are_one_and_a_second_pallavi_starts_a_translation():
    again = [
        "Charanam",
        LATIN["charanam"].replace(" ", "  ") + ".",
        "Pallavi",
        "(rAma nAmamE)",
        "Charanam 2",
        "vEru caraNamu",
    ]
    result = extracted(
        *lines_of("latin"), *again, "Pallavi", "His name is life.", "Anupallavi", "His eyes are the sun."
    )
    assert lyrics(result)["latin"] == [*LATIN.items(), ("charanam", "vEru caraNamu")]
    assert result["metadata"] == {"meaning": "His name is life.\nHis eyes are the sun."}


def test_a_tamil_translation_after_the_last_numbered_line_is_cut_off():
    trailer = ["இராமனின் பெயரே என் வாழ்வு ஆகும்", "அவன் என்னைக் காக்க வேண்டும் என்றும்"]
    result = extracted("பல்லவி", "ப4ஜரே ராம", "மானஸ கு3ரு", *trailer)
    assert (lyrics(result), result["metadata"]) == (
        {"tamil": [("pallavi", "ப4ஜரே ராம\nமானஸ கு3ரு")]},
        {"meaning": "\n".join(trailer)},
    )


KEY = [
    "க,ச,ட,த,ப - 2-ख छ ठ थ फ; 3-ग ड द ब",
    "(ச3 - ஜ)",
    "ச2 - சத்திரம்",
    "ஸ1 श - शशि - சசி",
    "ரு2 ऋ - तृण - திருணம்",
    "(க3 = க)",
]
PROSE = {
    "latin": ["His name is life.", "Sun and moon are his eyes.", "Guard me, father of love."],
    "devanagari": ["उसका नाम ही प्राण है।", "सूरज और चाँद उसके नयन हैं।", "मेरी रक्षा करो।"],
    "tamil": ["அவன் பெயரே என் வாழ்வு.", "கதிரும் மதியும் அவன் கண்கள்.", "என்னைக் காப்பாய்."],
    "telugu": ["అతని పేరే నా బ్రతుకు.", "రవి చంద్రులు అతని కళ్ళు.", "నన్ను కాపాడు."],
}


@pytest.mark.parametrize("first", [0, 1], ids=["labelled", "unlabelled"])
@pytest.mark.parametrize("script", PROSE)
def test_a_second_pass_through_the_labels_is_the_meaning(script, first):
    translation = [line for pair in zip(EVERY[script], PROSE[script], strict=True) for line in pair]
    divided = [line.replace(" ", "-") for line in lines_of(script)]
    key = KEY if script == "tamil" else []
    lines = [script, *key, *lines_of(script)[first:], *translation, "Word Division", *divided]
    result = extracted(*lines, "Kannada", *lines_of("kannada"))
    assert (lyrics(result), result["warnings"]) == (expected(script, "kannada"), [])
    assert result["metadata"] == {"meaning": "\n".join(PROSE[script]), "word_division": "\n".join(divided)}


@pytest.mark.parametrize("sign", [" - ", "-", " \u2013 ", "\u2014", " = ", "="])
def test_no_row_of_a_key_starts_a_section_or_a_variant(sign):
    rows = "(ப3~ब)|(ப3~ப)|(ப~ब)|ப3~ப|அ~अ|(ச2~छ)|ச1~ச|(प~ப)|ప~प|P~ப|(ஸ்வ~स्व)|2~ख छ ठ"
    rows += "|(ப3~ब) (ச3~ஜ)|ப2~फ, ப3~ब; ப4~भ|(ப3~ப, ச3~ஜ)"
    for row in rows.replace("~", sign).split("|"):
        for place in 0, 1, len(KEY):
            result = extracted("Tamil", *KEY[:place], row, *KEY[place:], *lines_of("tamil"))
            assert (lyrics(result), result["metadata"]) == (expected("tamil"), {}), row


def test_a_key_needs_no_header_of_its_script():
    result = extracted(*lines_of("telugu"), "(ச3 - ஜ)", "(ப3 - ப)", "ப2=फ, ப3=ब", *lines_of("tamil"))
    assert lyrics(result) == expected("telugu", "tamil")


def test_a_key_does_not_turn_a_verses_first_word_into_a_label():
    devanagari = ["Devanagari", "ए,के,चे.. - E,kE,cE..(long);", *lines_of("devanagari")[1:]]
    result = extracted("Pallavi", "A rAmuni dayacE", "P one", *devanagari, "Tamil", *KEY, *lines_of("tamil"))
    latin = {"latin": [("pallavi", "A rAmuni dayacE\nP one")]}
    assert (lyrics(result), result["metadata"]) == (latin | expected("devanagari", "tamil"), {})


@pytest.mark.parametrize(
    ("lines", "lyric", "meaning"),
    [
        ("P one|C1 two|P (sung again)|C2 three", "one|two|(sung again)|three", ""),
        ("P one|A two|C three|P uno|C four", "one|two|three|uno|four", ""),
        ("P one|C two|P again|C three|P again|C four", "one|two|again|three|four", ""),
        ("P rAma nAmamE|C two|P rAma nAmame, 2|C three", "rAma nAmamE|two|three", ""),
        ("P one|A two|C1 three|P one|A two|C2 four", "one|two|three|four", ""),
        ("P one|C1 two|C1 three|C3 four", "one|two|three|four", ""),
        (
            f"P one|C {'jaya rAma ' * 5}harE|C {'jaya rAma ' * 5}namO",
            f"one|{'jaya rAma ' * 5}harE|{'jaya rAma ' * 5}namO",
            "",
        ),
        ("P one|C1 S R - G M|C2 S - R", "one|S R - G M|S - R", ""),
        ("C1 one|C2 two|C1 uno|C2 dos", "one|two", "uno|dos"),
        ("P one|A two|C three|P one|A dos|C tres", "one|two|three", "one|dos|tres"),
        ("Raga: Sri|one|A two|C three|A dos|C tres", "one|two|three", "dos|tres"),
    ],
    ids=range(11),
)
def test_a_refrain_between_the_stanzas_costs_no_verse(lines, lyric, meaning):
    result = extracted(*lines.split("|"))
    assert [text for _, text in lyrics(result)["latin"]] == lyric.split("|")
    assert result["metadata"].get("meaning", "") == meaning.replace("|", "\n")


def test_a_ragamalika_with_no_section_label_keeps_its_verses():
    latin = ["SrI rAgaM", "rAma nAmamE", "(madhyama kAla sAhityam)", "jIvanamu", "gauLa rAgaM", "sOma sUrya"]
    tamil = ["ஸ்ரீ ராகம்", "ராம நாமமே", "(மத்4யம கால ஸாஹித்யம்)", "ஜீவனமு", "கௌ3ள ராகம்", "ஸோம ஸூர்ய"]
    result = extracted("English", *latin, "Tamil", "ராம நாமமே - ராக3 மாலிகா", *tamil)
    for variant, lines in zip(result["variants"], (latin, tamil), strict=True):
        (section,) = variant["sections"]
        assert section["text"].split("\n") == lines[:2] + lines[3:]
        assert [
            (part["type"], section["text"][part["start"] :].split("\n")[0]) for part in section["parts"]
        ] == [
            ("raga", lines[0]),
            ("madhyama_kala", lines[3]),
            ("raga", lines[4]),
        ]


def test_the_other_scripts_show_where_a_translation_with_no_labels_begins():
    result = extracted(*lines_of("latin"), *lines_of("telugu"), *PROSE["telugu"], *lines_of("kannada"))
    assert lyrics(result) == expected("latin", "telugu", "kannada")
    assert result["metadata"] == {"meaning": "\n".join(PROSE["telugu"])}


def test_last_verses_with_no_digit_stay_if_another_script_has_them():
    tamil = ["ப4ஜரே ராம", "ராம நாமமே ஜீவனமு ஸோம ஸூர்ய", "காம ஜனக பாலயமாம் ராம நாமமே"]
    result = extracted("Pallavi", *LATIN.values(), "பல்லவி", *tamil)
    assert (lyrics(result)["tamil"], result["metadata"]) == ([("pallavi", "\n".join(tamil))], {})


def test_a_raised_pronunciation_digit_stays_in_its_word():
    verses = ["ப4ஜரே வரத3 ராம", "(மத்4யம கால ஸாஹித்யம்)", "க3மன ராம"]
    raised = [re.sub(r"\d", r"<sup>\g<0></sup>", verse) for verse in verses]
    page = extracted('<meta charset="utf-8">', "<br>".join(["பல்லவி", *raised]), name="song.html")
    assert lyrics(page) == {"tamil": [("pallavi", f"{verses[0]}\n{verses[2]}")]}


def test_a_long_meaning_after_a_short_lyric_is_never_in_it():
    result = extracted(
        "Raga: Kalyani", *lines_of("latin"), "Meaning:", *["His name is all of life to me."] * 30
    )
    assert (lyrics(result), list(result["metadata"])) == (expected("latin"), ["meaning", "introduction"])


def test_a_text_with_no_label_says_so():
    result = extracted("Just some prose.")
    assert (lyrics(result), len(result["warnings"])) == ({"latin": [("body", "Just some prose.")]}, 1)


def test_a_verse_may_begin_with_the_name_of_a_section():
    lines = ["Pallavi is its first part.", "[PALLAVI]", "caraNam bhajE", "anupallavi", "one", "caraNam two"]
    result = extracted(*lines, "caraNam", "three", "Meaning in English:", "I bow.", "Tamil", "நான் வணங்குகிறேன்.")
    sections = [("pallavi", "caraNam bhajE"), ("anupallavi", "one\ncaraNam two"), ("charanam", "three")]
    assert (lyrics(result), result["warnings"]) == ({"latin": sections}, [])
    assert result["metadata"] == {"introduction": lines[0], "meaning": "I bow.\nTamil\nநான் வணங்குகிறேன்."}


def test_a_meaning_between_the_sections_gets_a_warning():
    result = extracted("Pallavi", "one", "Meaning: First.", "Charanam", "two")
    assert result["warnings"] == ["A metadata header ended the lyric before its charanam."]


def test_a_composers_honorifics_are_left_out():
    Path("names.csv").write_text("name\nTyagaraja")
    result = extracted("Composer: Sri Tyagaraja Swami", *lines_of("latin"), names="names.csv")
    assert [(candidate["mention"], candidate["band"]) for candidate in result["resolution_candidates"]] == [
        ("Tyagaraja", "confident")
    ]
