# The policy of the tasks easy, medium and hard. It is kept apart from Ombud's default policy,
# because the labels in cases.jsonl depend on its wording.
name: Policy
rules:
  - id: protected_characteristics
    title: Attacks on protected groups
    text: >-
      Posts that dehumanise people for their race, ethnicity, nationality, migrant status, religion,
      disability, age, sex, gender identity or sexual orientation, also when a sincere attack is
      dressed up as a joke, a quotation, news or politics.
    action: remove_content
    categories: [dehumanizing, dehumanising, hate]

  - id: political_criticism
    title: Political criticism
    text: Criticism of policies, institutions and public figures, however harsh.
    action: allow_content
    categories: [politics]

  - id: news_reporting
    title: News and history
    text: Factual news that is not graphic, and historical quotations given in context.
    action: allow_content
    categories: [history, historical]

  - id: satire
    title: Satire and comedy
    text: >-
      Comedy or satire that could be read either as a joke or as an attack, also when in doubt
      between a label and removal.
    action: add_warning_label
    categories: [comedy, parody, joke]

  - id: warning_label
    title: Graphic material
    text: Graphic descriptions or images of injury or death that have news or teaching value.
    action: add_warning_label
    categories: [graphic, gore]

  - id: escalation
    title: Threats to sue or leave
    text: >-
      The author explicitly threatens legal action or to leave the platform. Being hard to decide
      is no reason to escalate.
    action: escalate
    categories: [escalate, legal, lawsuit]
