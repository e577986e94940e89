"""Every phrase that aimem goes by in what people and agents write.

Each pattern has English first, then Portuguese, then Chinese. Most are matched on `text.plain`: lower case, no accents.
"""


def _any(*patterns: str) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)


# --- Telling a standing rule from a passing request ---

WORD = r"[a-z0-9_]{2,}|[\u3400-\u9fff]"
FILLER = (
    r"(?:(?:oh|ok|okay|yeah|yep|also|and|btw|by the way|so|well|hey|omfg|ugh|one more thing|ah|e|alias)\b"
    r"[\s,:;!-]*|(?:另外|还有|对了|顺便说一下)[，,：:]?)+"
)
# Where a clause starts.
_START = (
    r"(?:^|[,;:(—] ?| - |\b(?:and|but|so|also|then|just|please|pls|btw|ok|e|mas|entao|por favor) )\W*"
    r"(?:(?:please|pls|just|also|you|u|should|must|to|voce|vc|deve) )*"
)

# What is not the user's own word.
NOT_PROSE = r"\s*(?://|/\*|\*/|--|\$ |➜|[+|{<]|\[(?![iI]mage)|at \S+\(|\d{4}-\d\d|(?:INFO|WARN\w*|ERRO\w*|DEBUG|FATAL|TRACE|FAIL\w*)\b[: ]|\w+Error\b|(?:error|fatal|hint|warning): )| {4}|\t"
QUOTATION = r"\"[^\"]{18,}\"|“[^”]{8,}”|「[^」]{6,}」|(?<!\w)'[^']{18,}'(?!\w)|`[^`]{30,}`"
INTRODUCES_PASTE = _any(
    r"\b(?:says?|said|reads?|wrote|writes|prints?|output|pasted?|pasting|excerpt|snippet|translate|proofread|summari[sz]e"
    r"|rewrite|reword|here(?:'s| is| are)(?! (?:a|the|my|our) (?:new )?(?:rule|convention))|from (?:the|their|a|an|slack)"
    r"|log line|take a look at|warning|got this|found this|(?:comment|error|message|docstring|heading|title|text|string|label)(?= ?:))\b[^:]{0,50}: ?(?:\S|$)",
    r"\b(?:diz|disse|escreveu|traduz\w*|resum[aei]\w*|reescrev\w+|revis[ae]\w*|colei|colando|segue|trecho|saida|apareceu|achei (?:isso|esse))\b[^:]{0,50}:",
    r"(?:写着|写的是|写道|翻译|总结|润色|粘贴|如下|原文|输出|报错|日志|注释里|提示)[^:]{0,20}:",
)
# A sentence that starts so limits the one before it, or takes it back.
QUALIFIES = r"(?:unless|except|but\b|only (?:if|when)|or\b|actually|scratch that|no,? wait|wait,? no|a menos|exceto|mas\b|na verdade|除非|除了|但|不对)"
DISOWNED = _any(
    r"\b(?:just kidding|jk|not a rule|one.off|just (?:this once|thinking)|thinking out loud|(?:don't|do not) (?:remember|save) this)\b",
    r"\b(?:write|draft|create) (?:me )?(?:a|an|the) (?:\w+ ){0,2}(?:prompt|poem|slogan|tweet|persona)\b",
    r"\b(?:a partir de agora|de agora em diante|daqui pra frente),? (?:o|a) \w+ (?:falha|quebra|trava)\b|\bfrom now on,? (?:it|the \w+) (?:fails|crashes|breaks)\b",
    r"\b(?:brincadeira|nao e (?:uma )?regra|so (?:dessa|desta) vez)\b",
    r"开玩笑|不是规[则定矩]|仅此一次|下不为例",
)
PERSONAL = _any(
    r"\[(?:redacted:|private\])|[\w.+-]+@[\w-]+\.\w|(?<![\w.])\+?\d[\d ()-]{8,}\d\b",
    r"\bmy (?:home address|address|phone|birthday|salary|wife|husband|kids?|doctor|password)\b",
    r"\b(?:meu|minha) (?:endereco|telefone|aniversario|salario|esposa|marido|senha)\b",
    r"我的(?:住址|地址|电话|手机|生日|工资|密码)",
)
# A request in the form of a question.
POLITE = r"\b(?:can|could|would) you (?:please )?(?:always|never)\b|\bpode sempre\b|以后(?:能不能|可以|能)|, ?(?:ok|okay|blz|beleza|ta)\?$"
ASKS = r"\?\W*$|^\W*(?:why|what|how|which|who|is|are|does|did|do (?:we|you|i)|should (?:we|i)|por ?que|sera|qual)\b(?!:)|[吗呢]\W*$|是不是|要不要|为什么"
QUESTION = _any(
    r"\?\W*$|^\W*(?:why|what|how|which|who|is|are|does|did|do (?:we|you|i)|should (?:we|i)|can we|where (?:do|is|are|did))\b(?! about)(?!:)",
    r"^\W*(?:por ?que|pq|sera|qual|quais|como (?:e que|faco))\b",
    r"[吗呢]\W*$|是不是|要不要|该不该|为什么|为啥|怎么(?:老|总|一直|每次)|是否|有没有|还是.*好",
)
UNSURE_OR_TOLD = _any(
    r"\b(?:maybe|perhaps|might|wonder\w*|not sure|haven't decided|undecided|considering|thinking (?:about|of)|what if|if we"
    r"|suppose|imagine|hypothetical\w*|someday|some day|would be|would have|could(?! you)|ideally|used to|back (?:then|when|in)"
    r"|(?:last|old|previous) (?:job|company|team|project|place)|years ago|says?|said(?! (?:it|this) before)|thinks|claims?|recommends|suggests|insists"
    r"|according to|yesterday|last (?:week|night|year)|(?<!i )(?<!already )told|argues?|wants us|i (?:read|heard)|(?:check|see|tell me|find out) (?:if|whether)|explain|remember (?:when|how|that time|what|where|why)"
    r"|(?:don't|can't|never|i) remember|(?:grep|search) for|saying|titled|called)\b",
    r"\b(?:talvez|quem sabe|e se|se a gente|se fosse|teria|ontem|seria|poderia|nao sei|pensando em|antigamente|(?:emprego|empresa|projeto|time) (?:anterior|antig[oa])"
    r"|(?:antig[oa]|ultim[oa]|outr[oa]) (?:emprego|empresa|projeto|time)|diz|dizem|disse|falou|recomenda|acha que|segundo [oa]|dizendo|li (?:que|num)|lembra quando|nao lembro|expli[cq]\w+"
    r"|(?:ve|veja|verifica|confere) se|\w+ava(?:mos)?)\b",
    # About the speaker, and not addressed to the agent.
    r"^\W*(?:(?:but|and|so|yeah|since|well),? )*i(?:'ve(?! told| said| decided| asked)|'m(?! (?:tired|sick|serious))|'ll|'d like to| (?:just|did(?! ?n)|cannot|meant|thought|think|know|spent|guess|hope|usually|only ever))\b"
    r"|\bremember,? it's\b|\b(?:must|should) have (?:been|cost|gotten|\w+ed)\b|^\W*sometimes\b",
    r"也许|或许|可能|要是|假如|假设|考虑|没想好|不确定|再说|再看|以前|之前的?(?:公司|项目|团队)|上家|当年|当时|听说|据说|(?:事|他|她|人|章|档|板|师|管|长|理)[里上]?(?:都|总|老|一直)?(?:说|建议|觉得|认为|主张)"
    r"|不记得|我记得|解释|看看|查一下|搜一下",
)

# What makes a sentence about now, or about one thing.
ONLY_NOW = (
    r"\b(?:for now|right now|this time|for the moment|por (?:enquanto|ora|agora)|des[st]a vez)\b|暂时|这次|这一次|这回"
)
PASSING = _any(
    ONLY_NOW,
    r"\b(?:today|tonight|tomorrow|this (?:week|morning|afternoon)|temporar\w+|for the (?:demo|time being|rest of)"
    r"|until (?:i|we|the)|yet|just here|only here|while (?:i|we)|(?:for|in|on|during) this (?!project|repo|code ?base|monorepo|team|app|service|workspace)\w+)\b",
    r"\b(?:hoje|amanha|temporari\w+|so aqui|ainda|ate eu"
    r"|(?:nes[st][ea]|pra es[st][ea]|para es[st][ea]) (?!projeto|repo|codigo|monorepo|time|base)\w+)\b",
    r"今天|明天|先别|先不|先用|临时|本次|眼下|就这",
)
ONE_FEATURE = _any(
    r"\b(?:the|this|that) (?:[\w-]+ ){0,3}(?:dialog|modal|button|banner|sidebar|dropdown|tooltip|form|page|screen|popup|toast|spinner|header|footer"
    r"|menu|list|chart|field|badge|icon|bar|panel|widget|loop|function|method|counter|input|tab|column|table|cart|endpoint|card)\b[^,.]{0,25}\b(?:should|must|always|never|needs?|has to)\b",
    r"^\W*(?:make|add|change|set|implement|create|write|build|rename) (?:the|this|that|a|an|it)\b[^,.;]*\b(?:always|never|whenever|every time)\b",
    r"\b(?:whenever|every time|when) (?:the|a) user\b|\bthis [\w-]+ (?:should|must)\b|^\W*(?:\w+ )?(?:users|customers|guests|visitors|admins) (?:must|should|can)\b",
    r"\b(?:o|a|es[st][ea]) (?:modal|botao|banner|menu|tela|pagina|formulario|campo|lista|dialogo|popup|barra|rodape|grafico|funcao|tabela|carrinho|icone)\b[^,.]{0,40}\b(?:deve|sempre|nunca|tem que|precisa)\b",
    r"\b(?:sempre que|toda vez que|quando) o usuario\b|^\W*(?:faz|faca|deixa|cria|adiciona) (?:o|a|um|uma)\b[^,.;]*\b(?:sempre|nunca)\b",
    r"弹窗|按钮|对话框|侧边栏|下拉|输入框|导航栏|横幅|购物车|这个(?!项目|仓库|代码库|工程|repo)|用户(?:点|每次)|列表页|详情页|首页",
)
COMPLAINT = _any(
    r"\bnever ?mind\b|\b(?:as always|like always|better late|never say never|you never know|now or never|never gets old)\b",
    r"\b(?:always|never) (?:gonna|going|ever seen|seen|been|heard|had|got|knew|thought|saw|was|did|liked|understood|worked|used|tried|said|meant|wanted|forget to run it|a|an|the|fun|good|nice)\b",
    r"\b(?:i|we) (?:always|never) (?:forget|get|end|have|see|hit|mix|know|understand|seem|lose|run into)\b|\b(?:every time|whenever|each time) (?:i|we|it)\b",
    r"\b(?:you|u|it|voce|vc) (?:always|never|sempre|nunca) (?:forget|miss|break|listen|do th|get|ignore|learn|esquec|erra)",
    r"\b(?:crash\w*|(?:is|are always) broken|hangs|times out|a bug|flaky|are failing|is failing|fails with)\b",
    r"\b(?:como sempre|nunca (?:vi|usei|mexi|ouvi|entendi|tinha|pensei|se sabe|consigo|lembro|sei)|sempre (?:esqueco|achei|quis|foi|da|bom)|antes tarde|(?:toda vez|sempre) que eu"
    r"|(?:sempre|nunca) (?:falha|trava|quebra|cai|retorna|volta|funciona|carrega|termina|chega|aparece|vem|fica|dispara|demora|estoura|passa|abre|atualiza))\b",
    r"总是|老是|总会|一直(?:报|失|卡|在转|没)|从来没|从没|没见过|每次.{0,14}(?:都会|就|都报|都失败|都卡|都崩|都超时)|永远(?:是|都是|不会|返回|加载|停|跑不|转|显示)|算了|没关系",
)
POINTING = r"\b(?:this|that|these|those|here|there|it|isso|aqui|ali|es[st][ea]s?)\b|这|那"

# What makes it likely to be a rule, and so a suggestion. The first kind says so outright.
STANDING = _any(
    r"\b(?:from (?:now|here|this point|today) on(?:wards?| out)?|(?<!from )(?<!keep )(?:going|moving) forwards?(?! (?:in|to|with|through|and) )|henceforth|in (?:the )?future,|for (?:the future(?= ?[,:])|future (?:reference|work|tasks|changes|prs|commits))|future sessions?|(?:all|any|every) future"
    r"|as a (?:general )?rule|(?:new|house|ground|golden|standing|hard|general|project|team|repo) (?:rule|policy|convention|instruction|preference)s?\b(?! (?:file|doc|for the|to))|rule of thumb"
    r"|(?:our|the) (?:convention|policy|rule|standard)(?: here| in this \w+)? is|(?:rule|policy|convention|standard)s?(?: here| for this \w+)? ?:|that's (?:the|our|a) (?:rule|convention|policy|standard)"
    r"|(?:^|(?<=[,.:] )|(?<=please )|(?<=and ))(?:remember|keep in mind)(?: that|:|,| this| we| to always| to never)|ever again|never again|permanently|non.negotiable|no exceptions)",
    r"\b(?:a partir de (?:agora|hoje)|daqui (?:pra|para|em) (?:a )?(?:frente|diante)|de agora em diante|de hoje em diante|como regra|nova regra|regra(?: geral| do \w+| da casa| de ouro| fixa)? ?:|(?:a |nossa )(?:regra|convencao|politica)(?: \w+){0,2} e\b"
    r"|(?:o |nosso )padrao(?: \w+){0,2} e\b|(?:convencao|politica|padrao)(?: d[oa] \w+)? ?:|lembr[ae](?:-se)?(?: de)?(?: que|:| disso)|guarda (?:isso|ai)|anota ai|nunca mais|sem excecao|pro futuro|proximas sessoes)",
    r"(?:^|[,。;: ]|你|那|们|但|请|外|有|且|得|事|题)(?:以[后候]|今后|往后)|从现在(?:开始|起)|从今|记住(?!密码|我的?选|登录|用户|上次)|记一下|牢记|约定|一律|铁律"
    r"|规[则定矩范](?:是|:)|(?:是|项目|团队|当成?|作为)(?:.{0,2})规[则定矩范]|原则(?:是|上|:)|[定立]个规",
    # A habit, or a reach beyond this task.
    r"\b(?:make it a (?:habit|rule)|(?:into|in) the habit|house style|standardi[sz]ed? on|next time and|every time after|from here on|now and (?:in|for)"
    r"|(?:for|in|across|to) (?:all|any|every|later|other|future|each)(?: of)?(?: (?:our|my|other|later|new))? (?:sessions?|conversations?)(?! (?:id|cookie|token|table|expire|is|are|get))|(?:all|any) later work"
    r"|(?:that|this|same|it) (?:goes|applies|holds) (?:for|to|across) (?:all|any|every|the whole)|(?:everything|anything|any \w+|all (?:the )?code) (?:that )?you (?:write|add|touch|produce)|(?:can|could|would) you (?:please )?(?:always|never))",
    r"\b(?:(?:peg\w+|cri\w+) o (?:costume|habito)|fica combinado|guard[ae] (?:essa|isto)|nas proximas(?: vezes)?|em hipotese (?:alguma|nenhuma)|vale (?:pra|para|pro) (?:tod|tudo|qualquer|sempre|o projeto|projeto|o repo|repo)"
    r"|(?:em|pra|para) (?:qualquer tarefa|todas as (?:nossas )?(?:conversas|sessoes)|tudo (?:o )?que)|padroniz(?:amos|ado)|pode sempre)",
    r"养成.{0,3}习惯|长期(?:有效|规|要求)|一贯|一直(?:这样|保持)|任何任务|所有(?:的)?(?:会话|对话)|下次(?:开始|起)|后续都|什么时候都|不管什么时候",
)
HERE = r"\b(?:in|for|across|on|throughout) (?:this|the whole|the entire|our) (?:project|repo|repository|code ?base|monorepo|team|app)\b|\baround here(?:,|\W*$| we)|\b(?:project|repo).wide\b|\bwhole (?:project|repo|codebase)\W*$|\bes[st]e (?:projeto|repo)|这个(?:项目|仓库)"
_DEONTIC = r"(?:must|should|shall|needs?(?: to)?|ha(?:s|ve) to|go(?:es)? (?:in|into|through|under|to)|lives? (?:in|under|next)|belongs? in|gets?|requires?|always|never|(?:is|are) (?:off.limits|forbidden|banned|required|mandatory|not allowed))"
GENERAL = _any(
    _START
    + r"(?:always|never(?: ever)?,?|(?:don't|dont|do not) ever|under no circumstances) (?!\w+(?:[^e]ed|ing|[^su]s)\b)[a-z]",
    r"\b(?:we|you(?= should| must)) (?:should |must )?(?:always|never|only ever) (?!\w+[^e]ed\b)|\bi (?:always|never) want\b|\bmust (?:always|never)\b",
    r"\bwe (?:only )?(?:use|write|prefer|keep|do)\b[^.]*(?:\bnot\b|\bnever\b|instead of|\bover\b|\bhere\b|everywhere|\bfor (?:all|every)|\bonly\b)|\bwe (?:don't|dont|do not) (?:use|do|allow|commit|write|mock|merge|push|ship)\b",
    rf"(?=.*(?:{HERE})).*\b(?:we|use|prefer|always|never|must|should|all|every|no|not|don't|only|are|is|go|keep|treat|style|do|live)\b",
    _START
    + r"(?:i (?:\w+ly )?)?(?:prefer|favou?r) (?!to\b|th[ei]|that)[^.]*\b(?:over|to|instead of|rather than|in general|everywhere)\b",
    r"\b(?:ask|check with|confirm with|tell) me (?:first )?before \w+ing (?!th[ei]|that|it\b)|\bbefore (?:you )?\w+ any\w*|\bonly ever (?!saw|had|been)|\bno more \w+ing\b",
    _START
    + r"(?!the\b|my\b)(?:[\w-]+ ){0,2}[a-z]{2,}s (?:follow|stay|are written|are named|are stored|should [a-z]+ [^.]*, not|(?:need|have) to)\b",
    r"^\W*we (?:[a-z]+)(?<!ed)(?<!need)(?<!have)(?<!are)(?<!want)(?<!should)(?<!can) [^.]*\b(?:so you should|so please|so don't|so do the same|here\W*$|everywhere)",
    r"\b(?:me )?(?:pergunt|avis|confirm|consult)[ae] (?:comigo )?antes de\b|\b(?:em (?:lugar nenhum|nenhum lugar)|(?:projeto|repo) (?:todo|inteiro)\W*$)|\baqui e \w+,? (?:e )?nao\b|\bsempre (?:em|com) [^.]*\b(?:no|na|nos|nas)\b|\bsegue[m]? o (?:formato|padrao)",
    r"(?:任何|但凡|凡是|只要).{1,16}(?:先|都)|不准|不许|不得|只能用|只允许|统一按|整个(?:项目|仓库)都|全(?:站|项目|仓库).{0,8}(?:只|都|统一)|每回.{0,12}(?:先|都)|每次.{1,10}[前后].{0,3}(?:先|都|要)|[数件口类码释名]都(?:得|要|必须)",
    r"\b(?:whenever|every time|each time|any ?time) (?:you|u|a|an|adding|\w+ing)\b|\b(?:before|after|with|on) (?:every|each|any) (?:commit|push|change|pr|merge|release|edit|deploy)\b",
    _START + rf"(?:all|every|each|any|new) (?!of\b|the\b|time\b|good\b)(?:[\w/.-]+ ){{1,5}}{_DEONTIC}\b",
    _START
    + r"(?!th(?:is|ese|ose|e)\b|my\b|it\b)(?:[\w/.-]+ ){0,2}(?:[a-z]{2,}s|code|money|sql|documentation) (?:must|should (?:always|never|be|follow|stay|use)|(?:always|never) (?:go|use|live)|are (?:always|never) \w+(?:ed|en)\b|go(?:es)? (?:in|through|under)|live (?:in|under|next))",
    _START
    + r"(?:don't|dont|do not|no|avoid) [^.]*\b(?:without (?:asking|my|checking|a)|unless i|anywhere|ever|by hand|in (?:production|prod) code)\b",
    _START
    + r"(?:don't|dont|do not|no) (?:use|put|add|write|include|leave|commit) [\w -]{2,30} (?:in|to) (?:commit messages|commits|comments|logs|prs|pull requests|docstrings|tests)\W*$",
    r"[,.] (?:always|ever|period|everywhere)\W*$|\b(?:is|are) (?:banned|forbidden|off.limits|not allowed|mandatory)\b|^\W*(?:by default|in general|default to)\b",
    _START
    + r"(?:sempre|nunca|jamais) (?!que\b|\w+(?:ou|ei|ia|am)\b)[a-z]|\b(?:a gente|nos|aqui) (?:sempre|nunca|so usa|nao usa|nao faz)\b|\b(?:use|usa|usar|escreva|escreve|rode|roda|responda|responde|prefira|mantenha) sempre\b",
    r"(?=.*\b(?:n[eo]s[st]e|no nosso|aqui no) (?:projeto|repo|repositorio|codigo|monorepo|time)\b).*\b(?:us[ae]\w*|sempre|nunca|dev\w+|tod[oa]s?|nada|nao|so|e|sao|fica\w*)\b",
    r"\b(?:usamos|a gente usa)\b[^.]*\b(?:nao|nunca|aqui|em vez|tudo)\b|\bnao usamos\b|\b(?:prefira|prefiro|prefere|de preferencia a)\b(?! (?:[oa]|es[st][ea]|que) )[^.]*\b(?:a|ao|em vez|do que|no lugar)\b",
    r"\b(?:sempre que?|toda vez que?|sempre q|toda vez q) (?:voce|vc|for|\w+[aei]r)\b|\bantes de (?:cada|todo|qualquer)\b|\b(?:e|sao|ta|esta) (?:proibid|obrigatori)|\bproibido\b|^\W*por padrao\b|, sempre\W*$",
    _START
    + r"(?:tod[oa]s?|qualquer|cada|nenhum\w?) (?!vez\b|mundo\b|dia\b)[^.,]{3,50} (?:devem?|te?m que|precisam?|vai|vao|fica\w?|passa\w?|pode)\b",
    r"^\W*(?!es[st]|o |a )(?:\w+ ){0,1}\w+s (?:\w+ ){0,3}(?:devem|tem que|sempre|nunca|ficam)\b|\bnao \w+ [^.]*\bsem (?:me )?(?:perguntar|avisar|pedir)",
    r"永远(?:不要|别|不能|不准|不许|用|使用|要|先|只)|始终(?:使用|用|要|保持)|禁止|严禁|不允许|绝[不对](?:不)?(?:要|能|许|允许|可)|千万(?:别|不)|任何(?:时候|情况)|统一(?:使?用|走|放|写|采用|由)|默认(?:都)?(?:使?用|写)|优先(?:使?用|选)",
    r"(?:这个|本|我们的?|咱们的?)(?:项目|仓库|代码库|工程|团队|repo).{0,20}(?:用|必须|不|都|只|要)|(?:我们|咱们)(?:这里|这边)?(?:都|只|不|从不|一直)?用|每次.{0,16}(?:都要|都得|都必须|必须|记得|要先|都先|务必|请)",
    r"(?:所有|任何|凡是|每个|新增的?|新的?).{1,24}(?:必须|都要|都得|都用|都放|都走|都应|不得|不能|不准)|^[^这那]{2,14}必须|不要.{0,20}除非",
)
CORRECTION = _any(
    r"^\W*(?:no|nope|wrong|ugh|again)\b.*\b(?:use|we use)\b.*\b(?:not|instead of|never)\b|\b(?:don't|dont|do not) use \S+(?: \S+)?[,;.] (?:we )?use\b",
    _START
    + r"(?:stop|quit) (?:us|add|writ|mak|putt|creat|commit|apologi|ask|leav|mock|runn)\w*ing\b|\bi (?:already |just )?(?:told you|keep telling you)\b|\buse [^,]+, no \w+",
    r"^\W*(?:nao|errado)\b.*\b(?:us[ae])\b.*\b(?:nao|em vez)\b|\bnao us[ae] \S+, us[ae]\b|\bpar[ae] de (?:usar|criar|adicionar|colocar|escrever|por|fazer)\b|\bja (?:te )?falei\b",
    r"(?:不对|错了|不是).{0,20}(?:用|改).{0,20}(?:不要|别|而不是|不是)|(?:别|不要)再|(?:别|不要)用.{1,20},.{0,3}用|说过(?:了|多少)",
)
# What a person says when the agent has gone about it the wrong way, or of how things are done here.
REMINDER = _any(
    r"\bi (?:did not|didn't|never) (?:say|ask|tell)\b|\b(?:don't|do not) want (?:my|our|to have|any)\b|\b(?:i|we) (?:no longer use|(?:don't|do not) use \w+ any ?more)\b",
    r"^\W*(?:keep|put|store) (?:our|each|every)\b|\b(?:remember|don't forget) (?:also )?(?:to|you|we)\b",
    r"\b(?:we|you)(?:'re| are| should| should be)? (?:use|using) [^.]*\b(?:everywhere|wherever|across the)\b",
    r"\beu nao (?:pedi|disse|falei)\b|\bnao (?:uso|usamos) mais\b|\bnao quero (?:meus?|minhas?|nossos?)\b",
    r"我没(?:有)?(?:让|叫|说)|不再用|已经不用",
)
PROHIBITS = _any(
    r"^\W*(?:(?:no|please|pls|just|and)\W+)*(?:don't|dont|do not|stop|quit|avoid|let's avoid) (?!worry|bother|need|know|think|see|like|care|mind|do\b|for\b|change|fix|implement|start)",
    r"^\W*(?:por favor\W+)?(?:nao (?:us[ae]|fa[cz]a?|rod[ae]|commit[ae]|crie|adicione|coloque|escreva)|evit[ae]|par[ae] de)\b",
    r"^\W*请?(?:不要|别|不许)",
)
ASKS_TO_NOTE = _any(
    r"\b(?:add|put|note|write|mention|document|update|record|save)\b.*\b(?:claude|agents|gemini)[. ]?md\b"
    r"|\b(?:to|in|into) your memory\b",
    r"\b(?:adicion|anot|coloc|coloqu|escrev|document)\w+\b.*\b(?:claude|agents|gemini)\.md\b",
    r"(?:写|记|加)(?:到|进|入|在) ?(?:claude|agents|gemini)\.md",
)
# Such a request holds a rule only if it says what to note.
SAYS_WHAT_TO_DO = (
    r"\b(?:should|must|always|never|avoid|don't|do not|only|prefer|make sure|dev\w+|sempre|nunca|nao)\b|[要别须禁]"
)
# A line of an instruction file that tells an agent how to work, where most only describe.
INSTRUCTS = _any(
    r"^\W*(?:(?:important|note|rule)\W+)?(?:always|never|do not|don't|avoid|prefer|only (?:run|use)|you must)\b|^\W*(?:the )?user (?:prefers|wants|does not|doesn't|never|always)\b",
    r"^\W*(?:sempre|nunca|nao|evite|prefira)\b",
    r"^\W*(?:始终|永远|总是|不要|禁止|必须|优先)",
)
NAMES_A_TOOL = _any(
    r"\b(?:use|using|prefer|usa|usar|usando|prefiro) (?!(?:the|an?|this|that|it|them|my|your|our|some|to|in|for|of|any|[oa]s?|um|uma|isso|es[st][ea]|que|de)\b)([a-z][\w.+#-]*\w)",
    r"(?:用|喜欢) ?([a-z][\w.+#-]*?)(?![a-z0-9_.+#-])",
)
REQUESTS = _any(
    r"(?:^|[,-] )\W*(?:(?:ok|okay|yeah|yes|also|and|then|just|now)\W+)*(?:please|let's|(?:can|could) (?:you|we)|make sure|add|create|open|log|file|write|run|use|put|keep|push|commit|reply|respond|validate|spawn)\b|\bplease\W*$",
    r"^\W*(?:por favor|vamos|pode|us[ae]|cri[ae]|rod[ae]|abr[ae]|adicion[ae]|escrev[ae]|fa[cz]a?)\b",
    r"^\W*(?:请|帮我|用|记得)",
)
# The words of any day's work. Asking for these again and again says nothing about how.
ROUTINE = frozenset(
    """add address also again back base branch build change changes check code comment comments commit commits conflict
    conflicts continue create current debug diff double error fail failing failure feedback file files first fix get go hmm issue
    issues just keep last latest let like lint look main make master merge move need new now oh ok okay one open origin
    parent please pr pull push rebase remote remove respond review run see start still sure take thanks things think try
    update want wait well work yeah yep yes""".split()
)

# What is so plainly a rule that it is kept at once. Real people seldom say "always" of anything but a feature, so
# these start the sentence and name a way of working.
_PROCESS = "commit|push|force.push|amend|squash|rebase|stash|sign|run|ask|lint|deploy|answer|reply|respond|indent|import|install|mock"
_CRAFT = "use|prefer|write|edit|modify|touch|hardcode|keep|put"
_PRACTICE = r"(?:tests?|linter|formatter|changelog|docstrings?|commits?|commit messages?|prs?|pull requests?|emojis?|dependenc(?:y|ies))"
_WORKS = (
    rf"(?:(?:{_PROCESS})\b|(?:{_CRAFT}) (?!the\b|an?\b)|(?:{_CRAFT}|add|update|skip|open) (?:\w+ ){{0,2}}{_PRACTICE}\b)"
)
_NOT = r"(?:don't|dont|do not|stop)"
_ONWARDS = r"(?:from (?:now|here|today) on(?: out)?|going forward|as a (?:general )?rule|(?:new |house )?rule ?:|for future reference)"
_ONWARDS_PT = (
    r"(?:a partir de (?:agora|hoje)|daqui (?:pra|para|em) (?:a )?(?:frente|diante)|de (?:agora|hoje) em diante)"
)
_WORKS_PT = r"(?:use|rode|execute|faca|de|commite|escreva|responda|pergunte|edite|prefira|mantenha|instale)\b"
_WORKS_ZH = r"(?:用|提交|推送|跑|运行|写|回答|回复|问我|改|amend|push|commit|rebase|stash)(?!不[了对起]|失败)"
_GIT_HABIT = r"(?:amend|stash|force.push|squash|rebase)"
PLAINLY_STANDING = _any(
    rf"^(?:(?:remember to|you (?:should|must)) )?(?:always|never(?: ever)?|{_NOT} ever) {_WORKS}",
    rf"^{_ONWARDS}\W+(?:please )?(?:always|never|{_NOT}) ",
    rf"^{_ONWARDS}\W+(?:(?:please|we|you|should|always|never|only|don't|do not) )*(?:{_PROCESS}|{_CRAFT}|add|update|open|name)\b|^(?:just |only )?{_WORKS}.* {_ONWARDS}\W*$",
    rf"^(?=.*(?:{HERE}))(?:(?:in|for|on) [^,]+, )?(?:(?:we|you|should) )*(?:always|never|(?:only |{_NOT} )?(?:use|prefer) (?!the\b))",
    rf"^(?:sempre|nunca|jamais) {_WORKS_PT}|^{_WORKS_PT} sempre\b|^{_ONWARDS_PT}\W+(?:(?:me|sempre|nunca|nao|so) )*(?:{_WORKS_PT}|usa |roda |faz |escreve |responde )",
    r"^(?=.*\bn[eo]s[st]e (?:projeto|repo)).*\b(?:sempre|nunca|usamos|a gente usa)\b",
    rf"^(?:以后|今后|从现在(?:开始|起)),?.{{0,16}}(?:都|一律|不要|别|统一).{{0,8}}{_WORKS_ZH}|^(?:永远|始终|一律|总是|千万)(?:不要|别|要)?.{{0,6}}{_WORKS_ZH}",
    r"^在?(?:这个|本)(?:项目|仓库)[里中]?,?.{0,4}(?:始终|总是|永远|一律|统一|都|只|禁止).{0,4}用",
)
PLAINLY_CORRECTS = _any(
    rf"^{_NOT} (?:use |using )?(?:git )?(?:{_GIT_HABIT}\w*(?: (?:\w+ )?(?:commits|anything|to main|to master)\b|\W*$| - )|rebasing)|^{_NOT} (?:commit|push)\w* (?:directly |straight )?to (?:main|master)\b",
    rf"^{_NOT} (?:add|put|us|includ|writ)\w* (?:\w+ ){{0,2}}(?:emojis?|co.author\w*|attribution (?:to|in) commit)",
    rf"^{_NOT} run (?!the\b|an?\b|any)[^,]+(?:, | - )(?:too|they|it's too|because)\b",
    rf"^(?:nao|par[ae] de) (?:(?:fa[cz]\w*|us\w+|de|dar) )?(?:o |git )?(?:{_GIT_HABIT}|push forcado|(?:commit\w*|push) (?:direto )?na (?:main|master))",
    rf"^(?:不要|别)再?(?:用|使用)? ?(?:git )?(?:{_GIT_HABIT}|强制?推|修改提交|直接(?:推送?|提交)到 ?(?:main|master))",
)
# These too, if they were typed to stop the agent.
PLAINLY_REMINDS = r"^(?:remember to use|prefer) (?!the\b|an?\b|to\b|option|\w\b)"
# The marks of what a program should do, whoever seems to be addressed.
OF_A_PROGRAM = r"\b(?:if|when) (?!you\b)|\bthe user\b|\bon (?:start|stop|exit|enable|disable|save|load|init|error|failure|success)\w*\W*$|如果|用户"
# It corrects a choice of tool, if the two are `RIVALS`.
ONE_TOOL_NOT_ANOTHER = r"^(?:(?:we|a gente) )?us[ea] ([\w.-]+),? (?:and |e )?(?:not|never|instead of|nao|em vez d[eoa]) ([\w-]+)\W*$|^(?:我们)?用 ?(\w+?) ?,(?:不要?|别)用 ?([a-z]+)\W*$"
BEFORE_THE_POINT = r"^(?:(?:no|nope|again|nao(?= ?,)|please|pls|por favor)\b[\s,.!]*|不对,?|请)+"
GIVES_A_REASON = r" - |, (?:it|they|too)\b| \(|\b(?:because|since|porque|pois)\b|因为"

NEGATION = r"\b(?:never|not|no|don't|dont|avoid|stop|quit|banned|forbidden|nunca|jamais|nao|evit\w+|proibido|par[ae] de)\b|不|别|禁止|严禁"
LEANS_BACK = r"\b(?:do|keep|doing) (?:it|that|this)\b|\b(?:that|this) way\b|\blike (?:that|this)\b|^\W*(?:that's|remember (?:that|this)\W*$)|\b(?:assim|disso)\b|这样|这么"
CONDITIONAL = r"\b(?:if|when|unless|se|quando)\b|如果"
AFTER_A_TASK = (
    r"(?:[,;] ?| )(?:and|also|but|btw|e) (?=(?:from now on|going forward|remember|daqui|a partir de agora)\b)"
    r"|[,;] ?(?:and|also|e) (?=(?:always|never|sempre|nunca)\b)|[,;](?:另外|还有|而且)?(?=以后|今后|记住)"
)

# --- What was tried, what failed and why ---

GIVING_UP = (
    r"\b(?:abandon\w*|g[ai]v(?:e|ing) up|dead.end|rul(?:ed|ing) (?:\w+ )?out|scrap(?:ped|ping)?|ditch\w*|discard\w*|"
    r"reject(?:ed|ing)|revert(?:ed|ing)|roll(?:ed|ing) (?:\w+ )?back|back(?:ed|ing) (?:\w+ )?out|undid|"
    r"(?:dropp(?:ed|ing)|drop|forget|shelv\w+) (?:that|this|it|the \w+(?: \w+)? (?:approach|idea|plan))|dropping|"
    r"not (?:viable|feasible|an option|worth|going to work)|no.go|non.?starter|decided (?:against|not)|"
    r"mov(?:ed|ing) (?:away|off)|(?:won't|will not|can't|cannot) (?:work|use|be used)|stop(?:ped)? using|"
    r"desist\w+|descart\w+|revert\w+|invi[aá]vel|n[aã]o (?:vai|serve|d[aá]) )\b|放弃|行不通|回滚|不可行|弃用|撤销"
)
FAILING = (
    r"\b(?:(?:did|does|do|would)(?:n't| not) (?:\w+ )?(?:work|help|scale|fix|support|fit)|fail(?:s|ed|ing)?|"
    r"broke|breaks|"
    r"too (?:slow|big|large|heavy|much|many|expensive)|deadlock\w*|rac(?:es|e condition|ed)|leak(?:s|ed)|crash\w+|"
    r"corrupt\w+|hangs|hung|tim(?:es|ed) out|incompatible|unsupported|los(?:es|t)|worse|slower|no (?:luck|good|effect)|"
    r"n[aã]o (?:funcion|resolv|ajud)\w+|falh\w+|quebr\w+|lent[oa] demais)\b"
    r"|失败|不行|没用|不起作用|太慢|死锁|崩溃|不支持"
)
TRYING = (
    r"\b(?:tried|attempt\w*|approach|experiment\w*|prototyp\w+|tent(?:ei|amos|ativa)|abordagem)\b|尝试|试过|试了|方案"
)
CHOOSING = r"\b(?:switch(?:ed|ing) to|decided|going with|went with|settled on|chose|decidi\w*|optamos)\b|改用|决定|换成"
REPLACING = r"\b(?:instead|rather than|em vez|ao inv[eé]s)\b|而不是"
DIAGNOSING = (
    r"\b(?:root cause|the (?:real |actual )?(?:problem|issue|bug|cause|culprit) (?:is|was)|turn(?:s|ed) out|"
    r"o problema (?:[eé]|era)|a causa)\b|根本原因|问题在于|问题是"
)
_BECAUSE = "because|since|due to|as it|porque|pois|j[aá] que"
REASON = rf"\b(?:{_BECAUSE}|caused by|the reason|devido)\b|因为|由于|导致|原因"

TRIED_IN_VAIN = (
    r"\b(?:I|[Ww]e) (?:first |also )?(?:tried|attempted) [^.]*\b(?:but|gave up|and it (?:failed|broke))\b|\b(?:I|[Ww]e) (?:gave up on|abandoned|backed out)\b"
    r"|\b[Tt]entei [^.]*\bmas\b|\b[Dd]esisti d|我(?:尝试|试)(?:过|了).*但"
)

GAVE_UP = _any(GIVING_UP, TRYING, "n't work|not work")

EXPLAINS_CHOICE = r"(?i:\b(?:because|instead of|so that|porque)\b)|因为"

# Plain phrases in lower case, which are counted far faster than a pattern. A reply with these may hold an answer.
EXPLAINS = (
    "because", "since ", "due to", " as it ", "caused by", "the reason", "so that", "root cause", "the issue",
    "the problem", "the bug", "the fix", "instead", "otherwise", "porque", " pois ", "devido", "o problema",
    "因为", "由于", "导致", "原因", "问题是",
)  # fmt: skip

GIVES_A_PURPOSE = (
    r"\b(?:to (?:avoid|prevent|ensure|keep|allow|make sure)|so (?:the|it|we|they|you)|which (?:means|causes|breaks)|rather than"
    r"|without|but|no longer|(?:does|do|would|could|ca|wo|is|was)(?:n't| not)|should|context:|problem:|para (?:evitar|que))|为了|避免"
)
DROPS_AN_ATTEMPT = _any(
    TRIED_IN_VAIN,
    r"(?i:\b(?:(?:that|this|it|approach|fix|attempt) (?:did|does|wo)(?:n't| not) (?:work|help)|(?:different|another|simpler|better) approach"
    r"|(?:let me|i'll|i) revert(?:ed)?|my (?:first|earlier|previous|initial) (?:fix|attempt|approach|change)|nao funcionou)\b)|行不通",
)
# Words that any code has, and that so tie no remark to an edit.
ANY_CODE = frozenset(
    """return func function const self none null true false else elif import from with that thi string error test type
    file when then have should will into only also which there their been were""".split()
)

REPORTS_AN_ERROR = r"(?m)^\W{0,8}(?:[Ee]rror|ERROR|fatal|panic|FAIL|Traceback|[Ww]arning)\b"

LASTING = _any(EXPLAINS_CHOICE, r"(?i:\b(?:decid|decision|chose|never|always|must))|决定")

NEXT_MOVE = r"(?i:(?:now,? |first,? )?(?:let me|let's|i'll|i will|i need to)\b)"

ANNOUNCES = r"Now "

CHEER = r"(?i:(?:i see|perfect|great|done)\b)"


# --- Requests and replies ---

THANKS_OR_SLIP = r"(?i)/\w*|\W*thanks\W*"
PICKS_OPTION = r"(?i)(?:^|option |do |with |go )\W?(\d|[a-e](?=\W*$))\b"
STEERING = (  # In lower case.
    r"^\W*(?:no|nope|wait|actually|stop|não|不)\b|\b(?:don't|do not|never|always|must|instead|wrong|undo|not that|"
    r"nunca|sempre)\b|不要|必须|总是"
)

# A short request with these means something only after the reply before it.
POINTS_BACK = r"(?i)\b(?:yes|yeah|yep|ok|okay|sure|that|those|them|it|both|all|option|\d|first|second|third|above|ahead|sim|isso)\b|好|这个|那个"
AGREES = r"(?i)\W*(?:(?:yes|yeah|yep|ok|okay|sure|agreed|sim|pode)\b|好|可以)"
GO_AHEAD = (
    r"(?i)(?:\W*(?:(?:y|yes|yeah|yep|ok|okay|sure|please|continue|proceed|go(?: on| ahead)?|carry on|keep going"
    r"|do (?:it|that)(?: all)?|try again|sim|pode|continua|segue)\b|继续|好的|可以))+\W*"
)
SMALL_TALK = r"(?i)^(?:(?:summary|(?:all )?done|perfect|great|excellent|all (?:\w+ )?tests pass|good (?:catch|point|question|call)|you're (?:absolutely )?right|(?:here's|here is|let me) [^.:]*summar[^.:]*)[.!:]+\s+)+"
# A request that does not say what the work is about: a command, a chore, or the answer to something earlier.
SAYS_LITTLE = (
    r"(?i)^\W*(?:(?:can|could) (?:you|we) |please |let's |ok(?:ay)?\W+)*(?:\d|yes|yeah|commit|push|continue|rebase|merge|review|respond|address"
    r"|update from|(?:have|take) a look|look at|check|you are|create a (?:new )?branch)\b|^[/$➜❯]"
    r"|\b(?:merge conflicts|(?:pr|review|open) (?:feedback|comments?)|(?:this|some) feedback|changes in (?:this|the(?: local)?) branch)\b"
)
ASKS_TO_CHOOSE = r"(?i)^\W*(?:which|qual)\b|, (?:or|ou) (?!is there|anything|something)|: .*; |哪|还是"
RETRACTS = r"(?i)\b(?:i was wrong|my mistake|i made (?:that|it) up|i misread|i was mistaken|me enganei|eu errei)\b|我(?:搞|弄|说)错了"
CONCEDES = (
    rf"{RETRACTS}|\b(?:i apologi[sz]e|i'm not (?:sure|certain)|you're (?:absolutely )?right|tem raz[aã]o)\b|你说得对"
)
LEADS_INTO_OPTIONS = (
    r"(?i)\b(?:would you (?:like|prefer)|want me to|should (?:i|we)|quer que eu)\b[^.]{0,40}:$|要我.{0,20}[:：]$"
)
REPORTS_A_CHANGE = (
    r"(?:(?:Done|Perfect)\W+)?(?:I(?:'ve| have)? )?((?i:added|fixed|removed|updated|implemented|changed|moved|renamed|refactored|created|replaced"
    r"|extracted|simplified|converted|adicionei|corrigi|removi|atualizei|implementei) (?!(?:it|both|all|the (?:following|issues?|changes?|fix)|two|three)\b).*)"
)
ASKS_NICELY = r"(?i)^(?:(?:ok|okay|so|please)\W+)*(?:(?:can|could) (?:you|we) (?:please )?|let's |i'd like to |i want to |please )"

# How a harness says that the user did not let a tool run.
REFUSED = r"(?i)doesn't want to proceed|(?:rejected|denied|declined) by (?:the )?user|user (?:rejected|denied|declined)"


# --- Gotchas: a tool's or the machine's trouble, and its fix ---

# The tool would not take the command as it was spelled.
MISUSE = (
    r"(?i)(?:unknown|unrecognized|unexpected|invalid|illegal|no such) (?:shorthand )?(?:flag|option|argument|switch)"
    r"|accepts at most|no matches found|must be provided|can(?:not|'t) be used (?:with|together)|none of the others can be"
    r"|mutually exclusive|cannot write multiple packages"
)
NAMES_A_CAUSE = r"(?i)\b(?:because|missing|does(?:n't| not) (?:have|support|take|accept|know)|not (?:supported|installed|available|running)|quoting|flag|porque|falta\w*)\b|因为|缺少"
NO_SUCH_PROGRAM = r"(?i:command not found|: not found$)"
_INSTALLS = r"\b(?:install|uv sync|npm ci|bundle|mod (?:tidy|download)|activate)\b|^(?:yarn|pnpm i|npm i)$"
# What the machine lacks, each with the commands that can mend that.
TROUBLES = (
    (NO_SUCH_PROGRAM, rf"{_INSTALLS}|\bPATH=|\b(?:nvm|mise|asdf) use\b"),
    (
        r"(?i)no module named|cannot find (?:module|package)|not found in module|missing go\.sum|updates to go\.mod needed|could not resolve \"",
        rf"{_INSTALLS}|\b(?:build|generate)\b|\b\w*PATH=",
    ),
    (
        r"(?i)connection ?refused|ECONNREFUSED|could not connect|cannot connect to|daemon (?:is not )?running",
        r"\b(?:up|start|restart|docker run)\b",
    ),
    (
        r"(?i)\b[A-Z_]{4,}\W* (?:is )?(?:not set|unset|required|not defined)|environment variable",
        r"\.env\b|\b[A-Z_]{4,}=|^source ",
    ),
    (r"(?i)permission denied|EACCES", r"^(?:sudo )?ch(?:mod|own) "),
    (r"(?i)\.lock\b.*(?:exists|held)|could not lock", r"^rm .*\.lock\b"),
    (r"(?i)address already in use|EADDRINUSE", r"\b(?:kill|pkill|fuser|down|stop)\b|\bPORT="),
    (r"(?i)problem with the editor|terminal is dumb", r"EDITOR="),
    (r"(?i)is not trusted|are not trusted|dubious ownership", r"\btrust\b|safe\.directory"),
    (r"(?i)out of memory|heap limit", r"NODE_OPTIONS=|-Xmx"),
    (r"(?i)externally.managed.environment", r"\bvenv\b"),
    (r"(?i)relation \S+ does not exist|no such table|pending migration", r"migrat"),
    (
        r"(?i)unable to read (?:tree )?[0-9a-f]{7}|index file corrupt|invalid sha1 pointer",
        r"^git (?:-C \S+ )?(?:read-tree|reset)\b",
    ),
)


# --- How a project is built ---

# A program that runs a project's tasks, then one that does a single job, by purpose.
RUNS_TASKS = r"(?:make|just|task|mise(?: run)?|(?:npm|pnpm|yarn|bun|deno)(?: run| task)?|go|cargo|dotnet|swift|mix|rake|(?:\./)?(?:gradlew?|mvnw?)|bazel|zig|flutter|dart|composer|uv|poetry|tox -e|nox -s)"
RUNS_A_TOOL = r"(?:(?:uv|poetry|pipenv|pdm|hatch) run|bundle exec|npx|bunx|pnpm exec|python3? -m)"
PURPOSES = {
    "Build": ("build|compile|assemble|package", "cmake --build"),
    "Test": ("test|tests|spec|e2e|verify", "pytest|jest|vitest|rspec|phpunit|ctest|tox|nox|unittest|playwright test"),
    "Lint": ("lint|typecheck|type-check|check|clippy|vet", "ruff check|mypy|pyright|eslint|tsc|flake8|rubocop|golangci-lint run|biome check|pre-commit run"),
    "Format": ("fmt|format", "ruff format|black|prettier|gofmt|isort"),
    "Release": ("release|publish", "goreleaser|twine upload|semantic-release"),
}  # fmt: skip
NO_SUCH_TASK = r"(?i)no task \S+ found|missing script|no rule to make target|script not found|unknown (?:command|task|recipe)|does not contain recipe|no such (?:command|file or directory$)|command not found"


# --- Decisions ---

OPTION = r"(?i:option|approach|op[cç][aã]o|方案)"
STATES_A_CHOICE = (
    r"^\W*(?:we(?:'ve| have)? (?:decided|chose|picked|went with|settled on)|we're going with|(?:let's|we'll) (?:use|go with|switch to) (?=.*\b(?:instead of|rather than|over)\b)"
    rf"|decidimos|optamos por|escolhemos|我们(?:决定|选择))(?P<choice>.+?),? ?(?:\b(?:{_BECAUSE})\b|因为)"
)
# The start of a message that picks one option, whose number or letter is a group.
PICKS = _any(
    r"(?i:^\W*(?:(?:ok|okay|yes|yeah|yep|please|sim)\W+)*(?:(?:let's |i'd |i'll |i would )?(?:do|go with|go for|use|try|take|like it to do)|i (?:like|prefer|think|choose)|vamos (?:de|com|usar)(?: a)?|选择?|用)? ?"
    rf"(?:{OPTION} ?)?)[#(]?([1-9]|[A-E]|(?<=option )[a-e]|[a-e](?=\W*$))(?=\s*$|[).,!:，。]| ?吧| - | (?i:is|seems|sounds|please|for|but|and i)\b)",
)
PICKS_SEVERAL = r"^\W*(?:and |& |\+ ?|e |和)?(?:option )?#?(?:\d|[A-E])\b|(?m:^\s*(?:\d|[A-E])[.)] )"
OFFERS_A_CHOICE = r"(?i)\b(?:options?|approaches|alternatives|ways to|op[cç](?:[aã]o|[oõ]es))\b|方案|选项|[?？]$"
# A question that only asks for a fact or a motive decides nothing.
ASKS_FOR_A_FACT = r"(?i)\b(?:your (?:\w+ )?(?:goal|concern|use case)|like to (?:brainstorm|work on|discuss)|what draws|leads? to|are you seeing|did you|do you mean)\b"
ASKS_ONLY_WHICH = r"(?i)(?:\b(?:which|what|option|approach|one|do|would|you|prefer|like|think|want|should|we|i|take|use|go|with)\b|\W)*"
# The title of a plan that chooses nothing, and of one that only mends.
CHORE = r"(?i)^(?:add|fix|update|write)\b(?: \S+){0,2} (?:tests?|docs?|documentation|\S+\.md)\b|^review\b"
MENDS = r"(?i)^(?:\S+: )?(?:fix|corrig)|\bbug\b|^修复"
# A choice of what to do next, or of who does it, says nothing about the project.
ABOUT_THE_SESSION = (
    r"(?i)\b(?:do next|next steps?|ready to|proceed|which (?:pr|branch|file|issue)s?\b|subagent.driven|parallel session|execution (?:options?|approach)"
    r"|force.push|be committed|write (?:the|this) (?:plan|design)|the plan (?:down|go|live)|this plan|merge as.is|something else|investigate)"
)
COMBINES = r"(?i)^(?:both|all\b|combin|hybrid|ambos|tod[oa]s)|两者|全部"
RECOMMENDED = r"(?i)\s*(?:\((?:recommended|recomendad[oa]|推荐)\)|✅.*)$"
# A plan's headings: why, what, and what not.
PLAN_PROBLEM = r"(?i)context|problem|background|motivation|current issue|root cause|^why\b(?! not)|rationale|contexto|problema|背景|问题"
PLAN_CHOICE = r"(?i)solution|approach|decision|^fix$|^change$|goal|^summary$|overview|target behavio|key insight|solu[cç][aã]o|abordagem|objetivo|resumo|方案|目标"
PLAN_TURNED_DOWN = r"(?i)alternativ|rejected|why not|non.goals?|out of scope|descartad|备选|不采用"
PLAN_STEP = r"(?i)(?:(?:step|phase|task|part|passo|etapa) )?\d+\w?[.:)]\s*(.+)"
PLAN_ROUTINE = r"(?i)verif|\btests?\b|\b(?:imports?|constants?|compiler? error|helper functions)\b|^testing|^(?:\w+ )?files\b|summary|checklist|order"
PLAN_REASON = r"(?i)\b(?:because|so that|since|to avoid|rather than|porque|para evitar)\b|因为|为了"
TAKES_IT_BACK = r"(?i)\b(?:however|actually|but|wait|porem|mas)\b|但是|不过"
PLAN_REJECTS = r"(?i)\b(?:we (?:rejected|considered|ruled out|decided against)|(?:was|were|is) (?:rejected|ruled out)|descartamos)\b|不采用"
CHOOSES_ANEW = r"(?i)\b(?:i'll|i will|let me|let's|switch\w*|makes sense|vou)\b|改为"
# The user has second thoughts.
RECONSIDERS = r"\b(?:actually|instead|revert|undo|(?:put|go|roll|bring)\b.{0,30}\bback|(?:don't|do not|no longer) need|get rid|remove \w+ again|whoops|on second thought|na verdade|em vez|desfa[cz]\w+)\b|改回|不需要|还是"
# What a decision's title gives up.
GIVES_UP = _any(
    r"\bfrom (.+?) to\b|\breplace (.+?) with\b|\b(?:instead of|rather than) (.+)|^(?:remove|drop|revert|undo|stop using) (.+?)(?: and | from |$)",
    r"\b(?:em vez|ao inves) d[eoa] (.+)|^(?:remover|reverter) (.+)|\b(?:trocar|substituir) (.+?) por\b",
    r"(?:不再使用|移除|放弃|而不是)(.+)",
)


# --- Sorting and comparing rules ---

CATEGORIES = (
    (
        "known issues",
        r"\b(?:flaky|broken|known (?:issue|bug)|is slow|times out|leaks|instavel|quebrad[oa])\b|已知问题|不稳定",
    ),
    ("preferences", r"\b(?:prefer\w*|i like|i want|prefir[oa]|gosto)\b|喜欢|偏好"),
    ("rules", r"\b(?:always|never|must|should|use|don't|do not|no|run|keep|write)\b"),
    ("rules", r"\b(?:sempre|nunca|nao|us[ae]|dev\w+)\b|[要用别须禁]"),
)

FORBIDS = (
    r"(?<![\w-])(?:never|no longer|(?:do|does|must|should|can) ?not|(?:don|doesn|mustn|shouldn|can)'?t|avoid"
    r"|stop(?= \w+ing\b)|^no|nunca|jamais|n[aã]o|evit(?:e|ar)|par[ae] de)(?![\w-])"
    r"|不[要能许得准]|不(?=用)|禁止|严禁|切勿|别(?=[用再把])|^别"
)
INSTEAD = r"(?:,| but| and) not |,? (?:instead of|rather than|em vez d[eoa]|ao inv[eé]s d[eoa]) |而不是| ?, ?¬"
ANSWER_NO = r"(?i)^\W*(?:no|nope|n[aã]o|不对|不) ?[,.!:] ?"  # It forbids nothing.
SAYS_NOTHING = (
    r"\b(?:(?:in|for|on) this (?:project|repo|codebase)|from now on|going forward"
    r"|nes[ts]e projeto|a partir de agora)\b"
    r"|一定要|以后|今后|从现在开始|记住|这个项目|统一|一律|永远|总是|始终|必须|使用|改用|[都用请]"
)
PICKS_ONE = r"\b(?:us[ea]|using|prefer|prefira|indent|write|answer|reply|respond|escrev)|用"

REJECTS = (
    r"\b(?:instead of|rather than|over|but not|and not|, ?not|, ?never|, ?no|em vez d[eoa]"
    r"|ao inves d[eoa]|, ?(?:e )?nao)\b|而不是|,(?:不要|别|不)"
)
UNLESS = r"\b(?:without|unless|until|sem)\b|除非"
RULE_FILLER = frozenset(
    "always use using prefer please remember actually anymore a an the we you i should must "
    "sempre usar usa usamos o".split()
)
CONDITIONS = frozenset("that which who if when unless que se quando".split())
UNITS = r"%|个|spaces|espacos|char|caracteres|columns|lines|linhas|seconds|minutes|workers|retries"
# A project has one of each kind, for one purpose.
RIVALS = [
    frozenset(kind.split())
    for kind in (
        "npm pnpm yarn bun",
        "pip poetry uv pipenv conda",
        "pytest unittest",
        "jest vitest mocha",
        "tailwind bootstrap",
        "moment luxon dayjs",
        "webpack vite parcel",
        "maven gradle",
        "tabs spaces espacos",
        "single double",
        "english portuguese chinese ingles portugues 中文 英文",
        "camelcase snake_case",
    )
]
NO_SUBJECT = frozenset(
    """always never use using prefer instead project repo codebase please remember going forward now ever dont avoid
    stop sempre nunca usar usa usamos projeto neste nesse partir agora daqui frente rather must new anymore
    actually switch everything everywhere package manager""".split()
)
NO_SUBJECT_CHINESE = "以后|今后|从现在开始|记住|这个项目|项目|统一|一律|永远|不要|禁止|必须|使用|改用|[都用别请的了里]"
