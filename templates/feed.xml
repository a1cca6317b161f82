<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ url }}</id>
<title type="text">{{ title }}</title>
<updated>{{ words::instant(&self.updated()) }}</updated>
<author><name>{{ author }}</name></author>
<link rel="self" type="application/atom+xml" href="{{ url }}"/>
<link rel="alternate" type="text/html" href="{{ page_url }}"/>
{% for entry in entries %}
<entry>
<id>{{ entry.url }}</id>
<title type="text">{{ entry.title }}</title>
<updated>{{ words::instant(entry.at) }}</updated>
<link rel="alternate" type="text/html" href="{{ entry.url }}"/>
<content type="text">{{ entry.text }}</content>
</entry>
{% endfor %}
</feed>
