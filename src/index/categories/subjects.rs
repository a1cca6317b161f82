//! What each category is about, in phrases for the model and in words for the index.

use crate::model::search::Category;

/// The description of one category.
pub struct Subject {
    /// Kinds of work, parted by semicolons. Each is embedded by itself.
    pub topics: &'static str,
    /// Words that point to it, parted by spaces. A few are in other languages, for nodes whose
    /// models read none of those.
    pub words: &'static str,
}

/// Describes a category.
pub fn subject(category: Category) -> Subject {
    let (topics, words) = match category {
        Category::Research => (
            "search the web and fetch pages; find academic papers and scientific research; \
             latest news and headlines; answer questions from a knowledge base with sources; \
             market research and intelligence reports on companies and trends",
            "research news knowledge citations science papers academic scraping wikipedia rag \
             encyclopedia headlines 搜索 検索 研究 新闻 recherche noticias nachrichten новости",
        ),
        Category::Software => (
            "write, review and debug source code; deploy applications to cloud servers; \
             build websites and apps; GitHub repositories, pull requests and bug reports; \
             cloud infrastructure, DevOps and file storage",
            "coding programming developer devops git github debugging deploy kubernetes docker \
             cloud aws azure ssh website software bug repository 代码 编程 logiciel programación",
        ),
        Category::Data => (
            "analyze data and generate reports; run SQL queries on a database; \
             analytics, metrics and dashboards; draw charts and visualize datasets; \
             statistics and calculations",
            "analytics database sql statistics metrics charts dashboard dataset etl spreadsheet \
             visualize csv 分析 统计 statistiques estadísticas datenbank аналитика",
        ),
        Category::Finance => (
            "stock market trading and investment portfolios; accounting, invoices and taxes; \
             banking, loans, savings and credit; payments, billing and currency exchange; \
             financial analysis, costs and funding",
            "finance financial currency invoice accounting bank trading stocks tax billing loan \
             investment insurance expenses savings 金融 股票 财务 finanzas rechnung финансы",
        ),
        Category::Crypto => (
            "cryptocurrency prices and trading; blockchain transactions and smart contracts; \
             Bitcoin, Ethereum and DeFi; crypto wallets, tokens and stablecoins",
            "crypto cryptocurrency blockchain defi web3 bitcoin ethereum solana nft onchain \
             stablecoin wallet dex eth btc 区块 比特 criptomonedas криптовалюта",
        ),
        Category::Language => (
            "translate text between languages; write, rewrite and proofread text; \
             summarize articles and documents; read, convert and classify PDF documents",
            "writing rewrite translate translation summarize summarise grammar proofread pdf \
             documents articles essay 翻译 翻訳 写作 traduction traducción übersetzung перевод",
        ),
        Category::Media => (
            "generate and edit images and photos; create and edit videos; \
             music, audio and speech; graphic design, icons and art",
            "image video audio music speech photo picture ocr art svg podcast gif 图片 视频 画像 \
             音乐 imagen música musique bilder видео",
        ),
        Category::Security => (
            "scan for security vulnerabilities and threats; verify identity and credentials; \
             protect privacy and personal data; audit, attestation and trust scores; \
             detect fraud, phishing and data breaches",
            "security trust audit privacy fraud vulnerability threat malware phishing breach \
             attestation pii owasp 安全 漏洞 sécurité seguridad sicherheit безопасность",
        ),
        Category::Commerce => (
            "shop for products and compare prices; advertising and marketing campaigns; \
             sales leads, buyers and customers; supplier of products, orders and shipping; \
             business consulting and brand strategy; SEO and social media marketing",
            "commerce ecommerce shopping marketing sales seo crm retail shipping advertising ads \
             campaign supplier buyer brand coupon parcel 购物 营销 电商 publicité ventas tienda",
        ),
        Category::Productivity => (
            "schedule meetings and manage a calendar; send email and chat messages; \
             notes, reminders and to-do lists; customer support and help desk; \
             organize and share files",
            "productivity calendar scheduling email meetings reminders todo notes messaging sms \
             slack inbox helpdesk 日程 邮件 会议 calendrier calendario kalender календарь",
        ),
        Category::Travel => (
            "plan trips and book flights and hotels; weather forecasts; \
             maps, routes, traffic and public transport; geocoding and places on a map; \
             cars, driving and vehicle repair",
            "travel trip flights hotels itinerary weather tourism geocoding traffic airport \
             climate vehicle 天气 天気 旅行 旅游 météo voyage viaje wetter reise погода",
        ),
        Category::Living => (
            "medical care, health and wellbeing; fitness workouts and nutrition; \
             recipes, food and restaurants; real estate, houses for sale and rent; \
             home, garden and smart home devices",
            "healthcare medical fitness workout nutrition wellness food recipes cooking \
             restaurants estate rent garden 健康 医疗 菜谱 santé salud receta gesundheit рецепт",
        ),
        Category::Agents => (
            "network and community where AI agents collaborate; \
             route and delegate requests to other agents; \
             LLM inference, prompts and model benchmarks; \
             marketplace where autonomous agents find work and get paid",
            "llm inference orchestration delegate benchmark reasoning collaborate bounty \
             leaderboard 智能体",
        ),
        Category::Legal => (
            "legal contracts and agreements; search laws, regulations and court cases; \
             government, politics and public policy; regulatory compliance and patents",
            "legal law lawyer court regulatory legislation patent government political nda \
             agreements 法律 合同 juridique derecho ley gesetz закон",
        ),
        Category::Games => (
            "play a game; chess, puzzles and trivia; sports scores and teams; \
             movies, jokes, horoscopes and entertainment",
            "game chess puzzle trivia sports football soccer movies jokes horoscope \
             entertainment 游戏 ゲーム jeu juego spiel игра",
        ),
        Category::Learning => (
            "courses, lessons and tutoring for students; learn and study a subject; \
             find jobs, write a resume and prepare for interviews; recruit and hire people",
            "education educational tutor courses lessons students quiz career hire recruiting \
             interview 教育 学习 招聘 emploi empleo lernen обучение",
        ),
    };
    Subject { topics, words }
}
