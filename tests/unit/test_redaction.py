"""Every secret here is made up."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.program.output import OutputBuffer
from broker.redaction.redactor import MASK, Redactor

SECRET = "zq81Xw7made0up9value"


@pytest.mark.parametrize(
    "text",
    [
        f"password={SECRET}",
        f"DB_PASSWORD: {SECRET}",
        f'{{"apiKey": "{SECRET}"}}',
        f'"{{\\"client_secret\\": \\"{SECRET}\\"}}"',
        f"{{'api_keys': ['{SECRET}']}}",
        f"{{'X-Api-Key': b'{SECRET}'}}",
        f"secret_key: str = '{SECRET}'",
        f"postgres://app:{SECRET}@db/x",
        f"postgres://app:p/{SECRET}@db/x",
        f"'postgres://app:{SECRET}…' (90 chars)",
        f"https://example.test/?a=1&key={SECRET}&b=2",
        f"Authorization: Bearer {SECRET}",
        f"[('authorization', 'Basic {SECRET}==')]",
        f"SecretStr(_secret_value='{SECRET}')",
        f"ghp_{SECRET}0123456789",
        f"dbk_{SECRET}0123456789",
        f"['--password', '--{SECRET}']",
        f"don't keep password = '{SECRET}'",
        f"password = ' {SECRET}'",
        f"'password = \",{SECRET}\"'",
    ],
)
def test_a_secret_is_masked_and_masking_again_changes_nothing(text):
    masked = Redactor().mask(text)
    assert SECRET not in masked
    assert MASK in masked
    assert Redactor().mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "token=None max_tokens=4096 password_length=123456",
        "Token(type='NAME', token='while')",
        "Basic arithmetic passed: 12",
        "--- PASS: TestTotalWithDiscount (0.00s)",
        "http://localhost:8000/a@b and git@example.test:x/y",
        "{'key': 'user:1234567', 'author': 'Ada Lovelace1', 'tokenizer': 'bert-base-1'}",
        "secret_path='/run/secrets/db' PWD=/home/x password=''",
        "['--password', '--help'] ('--secret', '-v')",
        "Option(prompt='Password: ', hidden=True, name='word')",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Redactor().mask(text) == text


@pytest.mark.parametrize(
    "line",
    [
        "connect(password=db_password, token=self.token)",
        'api_key = os.environ["API_KEY"]',
        "def login(password: str) -> None:",
        'headers = {"Authorization": f"Bearer {token}"}',
        'url = f"redis://:{password}@host"',
        'run("UPDATE users SET password=%s, token=:token", password=hashed)',
        'fail("Invalid password: too short")',
        'assert "Confirm Password: " in result.output',
        "typed = getpass('Password: ')",
    ],
)
def test_code_that_only_names_a_secret_is_left_alone(line):
    assert Redactor().mask(line, code=True) == line


@pytest.mark.parametrize(
    "line", [f'len("password={SECRET}")', f"connect('host=db password={SECRET} port=1')"]
)
def test_in_a_string_of_code_it_is_no_variable(line):
    assert Redactor().mask(line, code=True) == line.replace(SECRET, MASK)


def test_a_secret_seen_cut_short_is_masked_whole_and_the_reverse():
    redactor = Redactor()
    redactor.notice_value("password", f"'{SECRET[:12]}…' (20 chars)")
    assert redactor.mask(f"got {SECRET} back") == f"got {MASK} back"
    redactor = Redactor()
    redactor.notice_value("password", repr(SECRET))
    assert SECRET[:6] not in redactor.mask_value("note", f"'see {SECRET[:6]}…' (99 chars)")


@given(st.integers(0, 60), st.integers(40, 80))
def test_no_page_of_output_shows_part_of_a_known_secret(cursor, room):
    redactor = Redactor()
    redactor.notice_setting("API_KEY", "Q" * 20)
    output = OutputBuffer(1000, redactor)
    output.append(b"." * 30 + b"Q" * 20 + b"." * 30)
    assert "Q" not in output.page(cursor, room).text + output.tail(1, room).text


PIECES = [*"'\"\\=:@/[]{}()…?&-. \n\ud800é", "password", "token", "Bearer ", "://", "--", "eyJ", MASK]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=30).map("".join)


@given(noise, noise, st.booleans())
def test_any_text_can_be_masked(before, after, code):
    assert SECRET not in Redactor().mask(f"{before}\n password='{SECRET}' {after}", code=code)


@given(noise, noise, noise)
def test_a_known_secret_is_masked_in_any_value(path, before, after):
    redactor = Redactor()
    redactor.notice_setting("API_KEY", SECRET)
    redactor.notice_value(path, before + after)
    assert SECRET not in redactor.mask_value(path, before + SECRET + after)


def test_each_member_of_a_secret_container_is_masked_but_not_what_describes_it():
    assert Redactor().mask_value("secrets['svc29']", "'swordfish'") == MASK
    assert Redactor().mask_value("passwords[3]", "'swordfish'") == MASK
    shown = Redactor().mask_value("credentials", "{'username': 'postgres', 'db': 'swordfish'}")
    assert shown == f"{{'username': 'postgres', 'db': '{MASK}'}}"
    for name, value in [
        ("tokens", "['users.id']"),
        ("token_usage", "{'m': 'model-4o-mini'}"),
        ("password_form.title", "'Log in'"),
    ]:
        assert Redactor().mask_value(name, value) == value


@pytest.mark.anyio
@pytest.mark.parametrize("line", [f"login password={SECRET} ok", f"login password=\x1b[1m{SECRET}\x1b[0m ok"])
async def test_a_search_of_the_output_cannot_spell_out_a_secret(line):
    async def found(pattern):
        return (await output.grep(pattern, 0, None, 1000)).text

    output = OutputBuffer(1000, Redactor())
    output.append(f"before\n{line}\nafter\n".encode())
    assert await found(SECRET[:3]) == await found(f"={SECRET[0]}") == ""
    for guess in (SECRET[0], "#"):
        assert await found(f"password=[^{guess}]") == f"login password={MASK} ok\n"


@pytest.mark.anyio
@given(
    st.lists(st.text("ab é", max_size=6), max_size=30),
    st.sampled_from(["a", "^b", "é$", "^$"]),
    st.none() | st.integers(1, 5),
)
async def test_a_search_of_the_output_finds_the_lines_that_match(lines, pattern, last):
    output = OutputBuffer(1000, Redactor())
    output.append("".join(f"{line}\n" for line in lines).encode())
    matching = [line for line in lines if re.search(pattern, line)]
    assert (await output.grep(pattern, 0, last, 1000)).text.splitlines() == matching[-(last or 0) :]


def test_a_flood_of_secrets_does_not_push_out_a_given_one():
    redactor = Redactor()
    redactor.notice_setting("DB_PASSWORD", SECRET)
    redactor.mask("".join(f"auth_token=t{number:08}x9\n" for number in range(2000)))
    assert redactor.mask(f"using {SECRET}") == f"using {MASK}"


@pytest.mark.parametrize("line", [f"run.py --password {SECRET} -v", f"run.py --api-key={SECRET}"])
def test_a_secret_on_a_command_line_is_masked(line):
    assert SECRET not in Redactor().mask(line, code=True)


@pytest.mark.parametrize("code", [False, True])
@pytest.mark.parametrize("secret", [SECRET, "swordfish", "super-secret-value"])
@pytest.mark.parametrize(
    "text",
    [
        'stripe_key = "SECRET"',
        '[("password", "SECRET")]',
        "[('user', 'ada'), (b'password', b'SECRET')]",
        'os.environ.setdefault("SECRET_KEY", "SECRET")',
        'os.environ.setdefault(\n    "SECRET_KEY",\n    "SECRET",\n)',
        'os.getenv("DB_PASSWORD", default="SECRET")',
        'os.environ.get("DB_PASSWORD") or "SECRET"',
        'System.setProperty("db.password", "SECRET");',
        'map[string]string{"a": "b"}; os.Setenv("API_KEY", "SECRET")',
        "define('DB_PASSWORD', 'SECRET');",
    ],
)
def test_a_secret_beside_its_name_is_masked(text, secret, code):
    given = re.sub(r"(?<=.)SECRET(?=['\"])", secret, text)
    assert Redactor().mask(given, code=code) == given.replace(secret, MASK)


@pytest.mark.parametrize(
    "line",
    [
        'fields = ["password", "email"]',
        'columns = ("user", "password", "role")',
        'modules = ["re", "secrets", "urllib3.util", "ssl"]',
        'errors.add("password", "is too short")',
        'expect("token", "identifier")',
        f'cache_key = "{SECRET}"',
        'parent_key = "settings.display"',
    ],
)
def test_a_name_beside_what_is_no_secret_is_left_alone(line):
    assert Redactor().mask(line, code=True) == line


@pytest.mark.parametrize("name", ["token", "next_token", "tokens[0]", "vendor_key"])
@pytest.mark.parametrize(
    "value",
    [
        *("# fmt: off", "# an ordinary comment, line 2", "3.14159265", "0xDEADBEEF", "1_000_000", "6.02e+23"),
        *("a_rather_long_identifier", "AbstractFactoryBuilder", "variable1", "base64_to_utf8", "uint32_t"),
        *('"hello123"', "<|endoftext|>", "2026-01-02T10:00:00Z", "os.path.join", "/*comment*/"),
    ],
)
def test_a_doubtful_name_leaves_ordinary_text(name, value):
    redactor = Redactor()
    assert redactor.mask_value(name, repr(value)) == repr(value)
    assert not redactor.knows_secrets


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, SECRET) for name in ("token", "vendor_key", "github_token", "tokens[0]")),
        *(
            ("token", secret)
            for secret in ("abc123def456", "tok_12345678", "kQzRwXpLmNbVcTyH", "9f86d081884c7d65")
        ),
        ("token", "123456789:AAHmadeUpMadeUpMadeUp-x"),
        ("pwd", "hunter2"),
        ("db_pass", "P@ssw0rd!"),
        ("cookie", "sid=abc123; theme=dark"),
        ("SERVICE_TOKEN", "change-me-before-use"),
    ],
)
def test_a_doubtful_name_masks_a_credential(name, value):
    assert Redactor().mask_value(name, repr(value)) == MASK


def test_a_plain_word_is_not_cut_out_of_other_words():
    redactor = Redactor()
    redactor.notice_setting("POSTGRES_PASSWORD", "postgres")
    source = "import postgresql, my_postgres, postgres_url"
    assert redactor.mask(source, code=True) == source
    for text in ("using postgres.", "'a\\npostgres'", "a%3Apostgres", "mysql -ppostgres"):
        assert redactor.mask(text) == text.replace("postgres", MASK)


@pytest.mark.parametrize("text", ["https://example.test/?token=hunter2", "run.py --token hunter2"])
def test_a_token_in_a_url_or_a_command_line_is_no_lexers(text):
    assert Redactor().mask(text) == text.replace("hunter2", MASK)
