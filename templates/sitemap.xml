<?xml version="1.0" encoding="utf-8"?>
<{{ root }} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
{% for url in urls -%}
<{{ item }}><loc>{{ url }}</loc></{{ item }}>
{% endfor -%}
</{{ root }}>
